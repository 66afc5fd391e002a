"""The data model: requirements, results, waivers and verdicts. It reads and writes no file."""

"""The options and settings of a run, and the suite's requirements, checks and waivers."""

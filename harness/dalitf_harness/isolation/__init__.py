"""Forked child processes, for code that may abort, hang or flood its output."""

"""Timing a subject against a baseline plugin and against DALI alone."""

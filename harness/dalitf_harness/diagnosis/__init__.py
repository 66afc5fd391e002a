"""Explains why a plugin does not load, and gives the commands that fix it."""

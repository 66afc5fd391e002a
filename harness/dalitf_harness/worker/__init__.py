"""The pytest process that collects the checks, and has each run in a child of its own."""

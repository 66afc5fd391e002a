"""The work of a nightly CI pipeline: its jobs, their results, and the nights before."""

"""Compares runs, and merges the shards of one run."""

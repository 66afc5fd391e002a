"""Installs tox for `toxw`, with the standard library alone."""

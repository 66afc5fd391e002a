"""This folder goes on ``PYTHONPATH``, so that every new Python process runs its sitecustomize."""

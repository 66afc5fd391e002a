"""Declared shapes, and the shapes that arrive."""

"""Trying a user's own pipeline through the subject, for `dalitf check`."""

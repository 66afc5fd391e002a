"""Finding out what is wrong with an installation, and what mends it."""

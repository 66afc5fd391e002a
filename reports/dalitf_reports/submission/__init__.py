"""Packs runs into a bundle, and verifies a bundle."""

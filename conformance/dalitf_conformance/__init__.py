"""The requirements, and the checks that hold a plugin to them."""

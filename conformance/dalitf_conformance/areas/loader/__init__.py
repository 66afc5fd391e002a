"""Finding and loading the native library."""

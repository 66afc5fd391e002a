"""Facts about the machine, its GPUs and its installed packages."""

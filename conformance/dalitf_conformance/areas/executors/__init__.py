"""DALI's executors, their queues and threads, and iterators that run side by side."""

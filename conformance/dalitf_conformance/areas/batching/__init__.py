"""The size, order and lifetime of batches."""

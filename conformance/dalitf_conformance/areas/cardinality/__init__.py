"""The number of batches that a dataset reports, compared with the number that it yields."""

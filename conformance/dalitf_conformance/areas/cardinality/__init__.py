"""The number of batches that a dataset reports, against the number that it yields."""

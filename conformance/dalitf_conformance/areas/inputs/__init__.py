"""Input datasets and `source=` of `DALIDatasetWithInputs`."""

"""The `Dali` op, through `DALIIterator` and `DALIRawIterator`."""

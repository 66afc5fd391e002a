"""Types and values of the outputs, and how many there are."""

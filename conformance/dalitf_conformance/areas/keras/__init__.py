"""The dataset as the input of `fit`, `evaluate` and `predict`, on Keras 2 and 3."""

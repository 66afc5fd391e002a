"""Reads the reported cardinality, and counts the elements that a dataset yields."""

from itertools import islice

import tensorflow as tf

from dalitf_conformance.support.bridge import Dataset

Cardinality = int | str


def in_words(cardinality: tf.Tensor) -> Cardinality:
    number = int(cardinality)
    words = {tf.data.INFINITE_CARDINALITY: "infinite", tf.data.UNKNOWN_CARDINALITY: "unknown"}
    return words.get(number, number)


def yielded(dataset: Dataset, limit: int) -> Cardinality:
    """The number of elements, where `limit` of them count as infinite."""
    count = sum(1 for _ in islice(dataset, limit))
    return "infinite" if count == limit else count


def expect_reported(dataset: Dataset, *allowed: Cardinality) -> None:
    reported = in_words(dataset.cardinality())
    choices = " or ".join(map(str, allowed))
    assert reported in allowed, f"cardinality: expected {choices}, got {reported}"

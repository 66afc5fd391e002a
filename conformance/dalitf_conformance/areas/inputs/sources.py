"""One of each kind of `source=`, created again for each pipeline because many have state."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from nvidia.dali import tensors

from dalitf_conformance.support.arrays import Array, noise

BATCH_SIZE = 3
LENGTH = 7


def sample(number: int) -> Array:
    return noise("int64", (2, 2), number)


def batch(number: int) -> Array:
    return noise("int64", (BATCH_SIZE, 1 + number % 2), number)


def within_length(make: Callable[[int], Array], number: int) -> Array:
    if number >= LENGTH:
        raise StopIteration
    return make(number)


def counting(make: Callable[[int], Array]) -> Callable[[], Array]:
    numbers = itertools.count()
    return lambda: within_length(make, next(numbers))


def generator_function(make: Callable[[int], Array]) -> Callable[[], Iterator[Array]]:
    def generate() -> Iterator[Array]:
        yield from map(make, range(LENGTH))

    return generate


def of_sample_info(info: Any) -> Array:
    return np.array([info.idx_in_epoch, info.idx_in_batch, info.iteration, info.epoch_idx], "int64")


def of_batch_info(info: Any) -> Array:
    return batch(info.iteration) + int(info.epoch_idx)


@dataclass
class Collection:
    make: Callable[[int], Array]

    def __iter__(self) -> Iterator[Array]:
        return map(self.make, range(LENGTH))


@dataclass
class Rewinding:
    """Its own iterator, which `iter` rewinds. DALI's tutorial on external sources has this form."""

    make: Callable[[int], Array]
    position: int = 0

    def __iter__(self) -> "Rewinding":
        self.position = 0
        return self

    def __next__(self) -> Array:
        self.position += 1
        return within_length(self.make, self.position - 1)


@dataclass
class Indexable:
    """It has no `__iter__`, so Python iterates over it by index."""

    make: Callable[[int], Array]

    def __getitem__(self, index: int) -> Array:
        return self.make(range(LENGTH)[index])


class Lookup:
    def __call__(self, info: Any) -> Array:
        return sample(info.idx_in_epoch)

    def batch_at(self, index: int) -> Array:
        return batch(index)


# For samples and for batches alike, given the function that makes the n-th.
SEQUENTIAL: dict[str, Callable[[Callable[[int], Array]], Any]] = {
    "callable": counting,
    "list": lambda make: list(Collection(make)),
    "iterable": Collection,
    "iterator": lambda make: iter(Collection(make)),
    "generator": lambda make: generator_function(make)(),
    "generator_function": generator_function,
    "rewinding": Rewinding,
    "indexable": Indexable,
}
RESTARTABLE = ("list", "iterable", "generator_function", "rewinding", "indexable")

# The same values, stored in other ways than a new C array.
MEMORY_LAYOUTS: dict[str, Callable[[Array], Array]] = {
    "fortran": np.asfortranarray,
    "reversed": lambda array: array[::-1].copy()[::-1],
    "strided": lambda array: array.repeat(2, axis=-1)[..., ::2],
    "read_only": lambda array: np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape),
}

# Stateless callables, as the arguments of their external source.
INDEXED: dict[str, dict[str, Any]] = {
    "sample_info": {"source": of_sample_info, "batch": False},
    "sample_info_finite": {
        "source": lambda info: within_length(sample, info.idx_in_epoch),
        "batch": False,
    },
    "batch_info": {"source": of_batch_info, "batch_info": True},
    "batch_info_for_samples": {"source": of_sample_info, "batch": False, "batch_info": True},
    "index": {"source": batch},
    "index_finite": {"source": lambda index: within_length(batch, index), "batch": True},
    "object": {"source": Lookup(), "batch": False},
    "method": {"source": Lookup().batch_at},
    "list_of_samples": {"source": lambda index: list(batch(index))},
    "short_batches": {"source": lambda index: batch(index)[: 1 + index % BATCH_SIZE]},
    "dali_tensor": {
        "source": lambda info: tensors.TensorCPU(sample(info.idx_in_epoch)),
        "batch": False,
    },
    "dali_tensor_list": {"source": lambda index: tensors.TensorListCPU(batch(index))},
}

"""The oracle of this area's golden table."""

from dalitf_conformance.areas.batching.order import positions
from dalitf_conformance.goldens.store import Rows

_STEPS = 6


def order() -> Rows:
    """The numbers of the samples in a reader's first batches. From the closed form."""
    return {
        f"{count} by {size}{', padded' * padded}": {
            "samples": count,
            "batch_size": size,
            "pad_last_batch": padded,
            "batches": positions(count, size, _STEPS, padded=padded),
        }
        for padded in (False, True)
        for count, size in ((8, 4), (10, 4), (9, 4), (7, 4), (3, 5), (1, 2), (4, 1))
    }


TABLES = {"order": order}

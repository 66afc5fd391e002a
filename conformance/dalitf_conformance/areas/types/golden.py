"""The oracle of this area's golden table."""

from dalitf_conformance.areas.types.extremes import extreme_samples
from dalitf_conformance.goldens.store import Rows, digest
from dalitf_conformance.support.arrays import DTYPES
from dalitf_conformance.support.oracles import cycled

BATCH_SIZE = 2
STEPS = 2


def digests() -> Rows:
    """For each type, the first two batches of two samples of its extreme values. From NumPy."""
    return {
        dtype: [
            digest(output)
            for (output,) in cycled(extreme_samples(dtype), batch_size=BATCH_SIZE, steps=STEPS)
        ]
        for dtype in DTYPES
    }


TABLES = {"digests": digests}

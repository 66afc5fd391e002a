"""The oracles of this area's golden tables."""

from dalitf_conformance.areas.shapes.detection import (
    BATCH_SIZE,
    BOXES_PER_BATCH,
    SIGNATURE,
    detection_samples,
)
from dalitf_conformance.areas.shapes.matching import Declared, Shape, fits
from dalitf_conformance.goldens.store import Rows, digest
from dalitf_conformance.support.oracles import cycled

_DECLARATIONS: dict[Shape, list[Declared]] = {
    (4,): [None, (4,), (None,), (), (4, 1), (1,)],
    (4, 1): [None, (4, 1), (4,), (None,), (1, 4)],
    (4, 6, 5, 3): [(4, None, None, 3), (4, 3, 6, 5), (4, 6, 15), (4, None), (None, 6, 5, 1)],
    (4, 1, 2, 1): [(4, 2), (4, 1, 2), (4, 2, 1), (None, None, 2), (None, None), (4, None, 3)],
    (1,): [None, (), (1,), (2,)],
    (1, 6, 5, 3): [None, (6, 5, 3), (None, None, None), (1, 6, 5, 3), (2, 6, 5, 3), (6, 5)],
    (1, 2, 1): [(2,), (None,), (1, 2), (2, 1), ()],
}


def table() -> Rows:
    """The shape in which a batch arrives under a declared shape, by the documented rule of
    squeezing. A declared null is unknown; a result of null is an error.
    """
    return {
        f"{batch} as {declared}": {
            "batch": batch,
            "declared": declared,
            "result": next(iter(fits(batch, declared)), None),
        }
        for batch, declarations in _DECLARATIONS.items()
        for declared in declarations
    }


def detection() -> Rows:
    """The 14 outputs of a detection pipeline: type, declared shape, and one epoch. From NumPy."""
    batches = cycled(*detection_samples(), batch_size=BATCH_SIZE, steps=len(BOXES_PER_BATCH))
    return {
        name: {"dtype": dtype, "shape": shape, "batches": [digest(b[number]) for b in batches]}
        for number, (name, (dtype, shape)) in enumerate(SIGNATURE.items())
    }


TABLES = {"table": table, "detection": detection}

"""The golden tables of this area."""

from dalitf_conformance.areas.sharding.layout import Layout
from dalitf_conformance.goldens.store import Rows

LAYOUTS = {
    "even": Layout(8, 2, 2),
    "uneven": Layout(10, 3, 2),
    "uneven_stuck": Layout(10, 3, 2, stick=True),
    "uneven_padded": Layout(10, 3, 3, pad=True),
    "uneven_stuck_padded": Layout(10, 3, 3, stick=True, pad=True),
    "whole_batch_of_padding": Layout(10, 4, 2, pad=True),
    "batch_larger_than_shard": Layout(8, 4, 3, stick=True),
    "one_sample_each": Layout(3, 3, 1),
}


def assignments() -> Rows:
    """The sample numbers in each shard's first five batches, by DALI's sharding formula."""
    return {
        f"{name}, shard {shard}": [batch.tolist() for (batch,) in layout.batches(shard, 5)]
        for name, layout in LAYOUTS.items()
        for shard in range(layout.shards)
    }


TABLES = {"assignments": assignments}

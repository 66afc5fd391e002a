"""The golden tables of this area."""

from dalitf_conformance.areas.sharding.layout import ShardLayout
from dalitf_conformance.goldens.store import Rows

LAYOUTS = {
    "even": ShardLayout(8, 2, 2),
    "uneven": ShardLayout(10, 3, 2),
    "uneven_stuck": ShardLayout(10, 3, 2, stick=True),
    "uneven_padded": ShardLayout(10, 3, 3, pad=True),
    "uneven_stuck_padded": ShardLayout(10, 3, 3, stick=True, pad=True),
    "whole_batch_of_padding": ShardLayout(10, 4, 2, pad=True),
    "batch_larger_than_shard": ShardLayout(8, 4, 3, stick=True),
    "one_sample_each": ShardLayout(3, 3, 1),
}


def assignments() -> Rows:
    """The sample numbers in each shard's first five batches, by DALI's sharding formula."""
    return {
        f"{name}, shard {shard}": [batch.tolist() for (batch,) in layout.batches(shard, 5)]
        for name, layout in LAYOUTS.items()
        for shard in range(layout.shards)
    }


TABLES = {"assignments": assignments}

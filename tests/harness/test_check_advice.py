"""Each piece of advice of `dalitf check` is applied to the file, which then passes."""

import numpy as np
import pytest

from harness.tool_runs import dalitf

TEMPLATE = """
import os
import numpy as np
import tensorflow as tf
from nvidia.dali import fn, pipeline_def, types
from nvidia.dali.plugin.tf import DALIDataset

class Shuffled:
    def __init__(self):
        self.random = np.random.default_rng(0)
    def __iter__(self):
        RESEED
        self.numbers = self.random.permutation(20).reshape(10, 2)
        return iter(self.numbers)

def ragged(n):
    return np.ones(1 + n % 2, np.int8)

@pipeline_def(batch_size=2, num_threads=1, device_id=None, seed=1)
def pipe(shard_id=0, num_shards=1):
    rows = fn.readers.numpy(file_root="data", name="files",
        shard_id=shard_id, num_shards=num_shards)
    return OUTPUTS

def train():
    return DALIDataset(pipe(), output_dtypes=tf.int32, batch_size=2)
"""
BY_SAMPLE = "fn.external_source(lambda info: ragged(info.idx_in_batch), batch=False)"
ONES = "fn.external_source([np.ones((2, 1), np.int8)] * 3{})"
EMPTY = "fn.external_source([np.ones((2, 0), np.int8)] * 3)"
# What the output must say, the outputs with the mistake, and the outputs after the advice.
ADVICE = {
    "ragged": (["(1,), (2,)", "Use fn.pad"], BY_SAMPLE, f"fn.pad({BY_SAMPLE})"),
    "ragged_source": (
        ["batch=False"],
        "fn.pad(fn.external_source(lambda: [ragged(0), ragged(1)]))",
        f"fn.pad({BY_SAMPLE})",
    ),
    "python": (
        ["Python operators: PythonFunction", "DALI's own"],
        "fn.python_function(rows, function=np.negative)",
        "-rows",
    ),
    "num_outputs": (
        ["of its own", "source-with-num-outputs"],
        "tuple(fn.external_source(lambda: [np.ones((2, 1), np.int8)] * 2, num_outputs=2))",
        f"{ONES.format('')}, {ONES.format('')}",
    ),
    "cycle": (["cycle='quiet'"], ONES.format(", cycle='raise'"), ONES.format(", cycle='quiet'")),
    "float64": (
        ["fn.cast(..., dtype=types.FLOAT)", "the plugin fails"],
        "fn.cast(rows, dtype=types.FLOAT64)",
        "fn.cast(fn.cast(rows, dtype=types.FLOAT64), dtype=types.FLOAT)",
    ),
    "empty": (["Pad it", "zero-sized-output"], EMPTY, f"fn.pad({EMPTY}, axes=[0], shape=[1])"),
}
NO_SHARDS = {"shard_id=0, num_shards=1": "", "shard_id=shard_id, num_shards=num_shards": ""}


@pytest.fixture
def check(tmp_path):
    (tmp_path / "data").mkdir()
    for number in range(8):
        np.save(tmp_path / f"data/{number}.npy", np.full(3, number, np.int32))

    def run(changes, code, *words, arguments=()):
        text = TEMPLATE
        for old, new in [*changes.items(), ("OUTPUTS", "rows"), ("RESEED", "")]:
            text = text.replace(old, new)
        (tmp_path / "train.py").write_text(text)
        result = dalitf(tmp_path, "check", "train.py:pipe", "--steps=2", *arguments)
        missing = [each for each in words if each not in result.output]
        assert (result.code, missing) == (code, []), result.output
        return result.output

    return run


@pytest.mark.parametrize("name", ADVICE)
def test_advice_on_the_outputs(check, name):
    words, wrong, _ = ADVICE[name]
    check({**NO_SHARDS, "OUTPUTS": wrong}, 1, *words)


def test_the_outputs_pass_after_the_advice(check):
    outputs = ", ".join(right for *_, right in ADVICE.values())
    check({**NO_SHARDS, "OUTPUTS": outputs}, 0, "ok       this declaration fits", "same bytes")


def test_advice_on_a_source_that_shuffles(check):
    changes = {**NO_SHARDS, "OUTPUTS": "fn.external_source(Shuffled())"}
    check(changes, 3, "two runs in DALI alone differ", "Seed it in __iter__")
    check({**changes, "RESEED": "self.random = np.random.default_rng(0)"}, 0, "same bytes")


def test_advice_on_sharding_checkpoints_and_the_datasets_batch_size(check):
    mistakes = {"shard_id=shard_id, ": "", "tf.int32, batch_size=2": "tf.int32"}
    words = ["shard_id does not reach the reader files", "declares a dataset without batch_size"]
    check(mistakes, 1, *words, "give the pipeline enable_checkpointing=True")
    fixed = {"seed=1": "seed=1, enable_checkpointing=True"}
    assert "For that" not in check(fixed, 0, "resumes exactly", "2 shards get different")


def test_a_guessed_batch_size_makes_no_fault_until_the_user_gives_one(check):
    changes = {**NO_SHARDS, "(batch_size=2, ": "(", "OUTPUTS": BY_SAMPLE}
    check(changes, 3, "not uniform", "--arg batch_size=VALUE")
    check(changes, 0, "same bytes", arguments=["--arg=batch_size=1"])


def test_a_shard_from_the_environment_is_no_fault(check):
    changes = {"shard_id=0, ": "", "=shard_id": "=int(os.environ.get('RANK', 0))"}
    check(changes, 0, "sharding is not tried")

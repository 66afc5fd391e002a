from pathlib import Path

import msgspec
import pytest

from dalitf_matrix.handover import Handover
from dalitf_matrix.results import Record
from dalitf_matrix.venv import Stamp


@pytest.mark.parametrize("model", [Stamp, Record, Handover])
def test_a_stored_sample_is_read_and_written_alike(model):
    sample = Path(__file__).with_name("samples").joinpath(f"{model.__name__.lower()}-1.json")
    data = sample.read_bytes().strip()
    assert msgspec.json.encode(msgspec.json.decode(data, type=model)) == data

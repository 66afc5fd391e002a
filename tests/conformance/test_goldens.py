"""The golden tables are what their oracles give today."""

import subprocess
import sys

import numpy as np
import pytest

from dalitf_conformance.goldens.__main__ import main
from dalitf_conformance.goldens.store import digest, golden
from dalitf_harness import context

VERSION_1 = '{\n"version": 1,\n"about": "A sample.",\n"rows": {\n  "2 by 2": [[0, 1]]\n}\n}\n'


@pytest.fixture
def goldens(monkeypatch, tmp_path):
    monkeypatch.setattr(context, "_current", None)
    return lambda *args: main([*args, "--folder", str(tmp_path)])


def test_the_shipped_tables_are_current():
    command = [sys.executable, "-m", "dalitf_conformance.goldens", "--check"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stdout + done.stderr


def test_an_edited_table_is_reported_and_then_rewritten(goldens, tmp_path, capsys):
    assert goldens("batching") == 0
    path = tmp_path / "batching.order.json"
    path.write_text(VERSION_1)
    assert goldens("batching", "--check") == 1
    assert "stale: batching.order.json" in capsys.readouterr().out
    assert path.read_text() == VERSION_1
    assert goldens("batching") == 0
    assert golden("batching.order", tmp_path) == golden("batching.order")


def test_a_table_without_an_oracle_is_removed_only_in_the_chosen_areas(goldens, tmp_path):
    for name in ("batching.old.json", "types.old.json"):
        (tmp_path / name).write_text(VERSION_1)
    goldens("batching")
    assert {path.name for path in tmp_path.iterdir()} == {"batching.order.json", "types.old.json"}


def test_an_unknown_area_is_refused(goldens, capsys):
    with pytest.raises(SystemExit, match="2"):
        goldens("colours")
    assert "no such area: colours" in capsys.readouterr().err


def test_version_1_is_read_and_no_other(tmp_path):
    (tmp_path / "a.old.json").write_text(VERSION_1)
    (tmp_path / "a.new.json").write_text(VERSION_1.replace('"version": 1', '"version": 2'))
    assert golden("a.old", tmp_path) == {"2 by 2": [[0, 1]]}
    with pytest.raises(ValueError, match="expected version 1, got 2"):
        golden("a.new", tmp_path)


def test_a_digest_tells_type_shape_and_values_apart():
    zeros = np.zeros((2, 2), "int32")
    assert len({digest(a) for a in (zeros, zeros + 1, zeros.ravel(), zeros.view("float32"))}) == 4

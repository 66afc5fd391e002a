from typing import NamedTuple

import pytest

from dalitf_harness.cli import main
from reports.factories import MANIFEST


class Ended(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def dalitf(capsys, monkeypatch, tmp_path):
    """The command, run in `tmp_path` with the small suite's manifest."""
    monkeypatch.chdir(tmp_path)
    for command in ("merge", "bundle", "verify"):
        monkeypatch.setattr(f"dalitf_harness.commands.{command}.manifest", lambda: MANIFEST)
    return lambda *words: Ended(main(list(map(str, words))), *capsys.readouterr())

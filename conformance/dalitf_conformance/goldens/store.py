"""The files of the golden tables. A run only reads them."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dalitf_conformance.support.arrays import Array

GOLDEN_FORMAT = 1
FOLDER = Path(__file__).parent
Rows = Mapping[str, Any]


def golden(name: str, folder: Path = FOLDER) -> dict[str, Any]:
    """The rows of the table `<area>.<topic>`. They are JSON, so tuples come back as lists."""
    path = folder / f"{name}.json"
    table = json.loads(path.read_bytes())
    if table.get("version") != GOLDEN_FORMAT:
        raise ValueError(f"{path}: expected version {GOLDEN_FORMAT}, got {table.get('version')}")
    return dict(table["rows"])


def render(about: str, rows: Rows) -> str:
    """The file text, with one row on each line so that a diff is easy to read."""
    lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(row)}" for key, row in rows.items())
    head = f'"version": {GOLDEN_FORMAT},\n"about": {json.dumps(about)}'
    return f'{{\n{head},\n"rows": {{\n{lines}\n}}\n}}\n'


def digest(array: Array) -> str:
    """The dtype, the shape and the start of the SHA-256 of the little-endian bytes."""
    data = array.astype(array.dtype.newbyteorder("<")).tobytes()
    return f"{array.dtype.name}{list(array.shape)} {hashlib.sha256(data).hexdigest()[:16]}"

"""`python -m dalitf_harness.write_manifest [--print] [AREA ...]` collects the manifest."""

import fcntl
import sys
from collections.abc import Sequence

import msgspec
import pytest

from dalitf_harness.config import suite
from dalitf_harness.config.selection import area_of
from dalitf_harness.worker.items import check_of
from dalitf_reports.model.catalogue import AREAS, Check
from dalitf_reports.model.manifest import MANIFEST_FORMAT, Manifest
from dalitf_reports.storage.files import write_atomically


class _Collector:
    def __init__(self) -> None:
        self.checks: list[Check] = []

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.checks = [check_of(item) for item in session.items]


def collect(areas: Sequence[str]) -> list[Check]:
    collector = _Collector()
    folders = [str(suite.area_directory(area)) for area in areas]
    if pytest.main(["--collect-only", "-qqq", "-p", "no:cacheprovider", *folders], [collector]):
        raise SystemExit("the checks could not be collected")
    return collector.checks


def encode(checks: Sequence[Check]) -> bytes:
    """One entry a line, so that a change reads well in a diff."""
    manifest = Manifest(
        version=MANIFEST_FORMAT,
        suite=suite.SUITE_VERSION,
        requirements=tuple(suite.requirements().values()),
        checks=tuple(sorted(checks, key=lambda check: AREAS.index(area_of(check)))),
        waivers=suite.shipped_waivers(),
    )
    fields = []
    for name, value in msgspec.structs.asdict(manifest).items():
        if isinstance(value, tuple):
            text = b"[\n" + b",\n".join(map(msgspec.json.encode, value)) + b"\n]"
        else:
            text = msgspec.json.encode(value)
        fields.append(b'"%s": %s' % (name.encode(), text))
    return b"{\n" + b",\n".join(fields) + b"\n}\n"


def main(arguments: Sequence[str]) -> None:
    areas = [argument for argument in arguments if argument != "--print"]
    collected = collect(areas or [area for area in AREAS if suite.area_directory(area).exists()])
    if "--print" in arguments:
        sys.stdout.write(encode(collected).decode())
        return
    with (suite.suite_directory() / "__init__.py").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        kept = [c for c in suite.manifest().checks if area_of(c) not in areas] if areas else []
        write_atomically(suite.manifest_path(), encode([*kept, *collected]))


if __name__ == "__main__":
    main(sys.argv[1:])

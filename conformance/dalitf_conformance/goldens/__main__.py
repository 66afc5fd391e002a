"""Regenerates the golden tables from their oracles. No plugin is loaded.

An area with tables has a module `golden`, whose `TABLES` maps each topic to a function that
returns the rows. The function's docstring becomes the table's description.
"""

import argparse
import importlib
import inspect
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from dalitf_conformance.goldens.store import FOLDER, render
from dalitf_harness import context
from dalitf_harness.config.settings import Settings
from dalitf_harness.config.suite import area_directory, requirements


def tables(area: str) -> Iterator[tuple[str, str]]:
    """The file name and text of each of the area's tables."""
    if (area_directory(area) / "golden.py").exists():
        module = importlib.import_module(f"dalitf_conformance.areas.{area}.golden")
        for topic, make in module.TABLES.items():
            about = " ".join((inspect.getdoc(make) or "").split())
            yield f"{area}.{topic}.json", render(about, make())


def changes(area: str, folder: Path) -> dict[Path, str | None]:
    """The files that are out of date, with their new text, or None if their oracle is gone."""
    wanted = {folder / name: text for name, text in tables(area)}
    found = {path: path.read_text(encoding="utf-8") for path in folder.glob(f"{area}.*.json")}
    paths = sorted(wanted.keys() | found.keys())
    return {path: wanted.get(path) for path in paths if wanted.get(path) != found.get(path)}


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m dalitf_conformance.goldens", description=__doc__.partition("\n")[0]
    )
    parser.add_argument("areas", nargs="*", metavar="AREA", help="default: all")
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if stale")
    parser.add_argument("--folder", type=Path, default=FOLDER, help="default: the suite's own")
    args = parser.parse_args(argv)
    areas = list(dict.fromkeys(requirement.area for requirement in requirements().values()))
    if unknown := sorted(set(args.areas) - set(areas)):
        parser.error(f"no such area: {', '.join(unknown)}; choose from {', '.join(areas)}")
    if not args.folder.is_dir():
        parser.error(f"{args.folder}: is not a folder")

    stale: dict[Path, str | None] = {}
    with tempfile.TemporaryDirectory() as scratch:
        context.enter(context.Context(Settings(), Path(scratch)))
        for area in args.areas or areas:
            stale |= changes(area, args.folder)
    for path, text in stale.items():
        if args.check:
            print(f"stale: {path.name}")
        elif text is None:
            path.unlink()
            print(f"removed: {path.name}")
        else:
            path.write_text(text, encoding="utf-8")
            print(f"written: {path.name}")
    return int(args.check and bool(stale))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

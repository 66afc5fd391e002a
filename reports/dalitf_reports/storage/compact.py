"""A small copy of a run for keeping in git: enough for every report, and no machine's paths."""

import gzip
import re
from pathlib import PurePosixPath
from typing import Any

import msgspec
from msgspec.structs import replace

from dalitf_reports.model.benchmark import Benchmark
from dalitf_reports.model.results import FAILURES, Plugin, Result, Run
from dalitf_reports.storage.benchmarks import encode_benchmark
from dalitf_reports.text import truncate_middle

_TEXT_LIMIT = 4_000
# Two parts at least, and no colon in them, which leaves `/job:localhost/device:GPU:0` alone.
_ABSOLUTE_PATH = r"(?:(?<![\w./~…*>)\]}-])|(?<=-[IL])|(?<=file://))/(?:[\w.+@~-]+/)+"
_IN_PACKAGE = re.compile(r".*/(?:(?:site|dist)-packages/|(?=dalitf_[a-z]+/))")
_URL_OR_PATH = re.compile(rf"(\bhttps?://)[^\s/]+(\S*)|{_ABSOLUTE_PATH}")


def encode_compact(run: Run) -> bytes:
    """Gzipped JSON that `load_run` reads. The same run always gives the same bytes."""
    return gzip.compress(msgspec.json.encode(compact(run)), mtime=0)


def encode_compact_benchmark(benchmark: Benchmark) -> bytes:
    plugins = filter(None, (benchmark.environment.plugin, benchmark.baseline))
    spaced = [folder for plugin in plugins for folder in _spaced_folders(plugin)]
    scrubbed = _scrubbed(msgspec.to_builtins(benchmark), spaced)
    return encode_benchmark(msgspec.convert(scrubbed, Benchmark))


def compact(run: Run) -> Run:
    spaced = _spaced_folders(run.environment.plugin)
    bare = replace(run, requirements=(), waivers=(), faults=())
    scrubbed = msgspec.convert(_scrubbed(msgspec.to_builtins(bare), spaced), Run)
    # Clipping comes second, because half a path is no longer known for one.
    results = tuple(map(_trimmed, scrubbed.results))
    return replace(
        scrubbed,
        results=results,
        requirements=run.requirements,
        waivers=run.waivers,
        faults=run.faults,
    )


def _spaced_folders(plugin: Plugin) -> list[str]:
    """A pattern cannot tell where a path with spaces ends, so the known ones go first."""
    libraries = (library for library in (plugin.library, *plugin.passed_over) if library)
    folders = [plugin.directory or "", *(str(PurePosixPath(lib.path).parent) for lib in libraries)]
    return [folder for folder in folders if " " in folder]


def _trimmed(result: Result) -> Result:
    if result.status not in FAILURES:
        return replace(result, seconds=0.0, stack="", output="", reproduce="")
    return replace(
        result,
        seconds=round(result.seconds, 1),
        stack=truncate_middle(result.stack, _TEXT_LIMIT),
        output=truncate_middle(result.output, _TEXT_LIMIT),
    )


def _scrubbed(value: Any, folders: list[str]) -> Any:
    if isinstance(value, dict):
        return {k: item if k == "id" else _scrubbed(item, folders) for k, item in value.items()}
    if isinstance(value, list | tuple):
        return [_scrubbed(item, folders) for item in value]
    if isinstance(value, str) and "/" in value:
        for folder in folders:
            value = value.replace(folder, folder.replace(" ", "_"))
        return _URL_OR_PATH.sub(_shortened, value)
    return value


def _shortened(found: re.Match[str]) -> str:
    """A URL loses its host, and a path its folders, except those inside a package."""
    if found[1]:
        return f"{found[1]}…{found[2]}"
    if found[0].endswith("/bin/"):
        return ""
    package = _IN_PACKAGE.match(found[0])
    return "…/" + (found[0][package.end() :] if package else "")

"""Decides whether a wheel, once installed, would run the build that a run tested."""

import glob
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from dalitf_reports.model.catalogue import release
from dalitf_reports.model.results import Environment, Library, Plugin
from dalitf_reports.text import first_line, join_truncated

PYTHON_SUFFIXES = (".py", ".pyc", ".pth")
_DALI_FOLDER = "nvidia/dali/"  # NVIDIA's Python API ships in DALI's wheel.
_STOCK_FOLDER = PurePosixPath("nvidia/dali_tf_plugin")


def wheel_differences(wheel: Mapping[str, str], environment: Environment) -> list[str]:
    """`wheel` gives the SHA-256 of each library and Python file, by its installed path."""
    plugin = environment.plugin
    if plugin.library is None:
        return ["the run loaded no library"]
    return [
        *_library_differences(wheel, plugin, plugin.library, environment.tensorflow),
        *_helper_differences(wheel, plugin),
        *(_python_differences(wheel, plugin) if plugin.python_files else ()),
    ]


def _library_differences(
    wheel: Mapping[str, str], plugin: Plugin, tested: Library, tensorflow: str
) -> Iterator[str]:
    name = PurePosixPath(tested.path).name
    folder = _folder_in_wheel(tested, plugin)
    paths = list(map(PurePosixPath, wheel))
    if folder is None and plugin.name == "nvidia" and _STOCK_FOLDER in {p.parent for p in paths}:
        folder = _STOCK_FOLDER  # NVIDIA's loader looks nowhere else.
    paths = [path for path in paths if folder in (None, path.parent)]
    if name.startswith("libdali_tf"):
        # The order of a loader. Which of the last group comes first is not specified.
        series = "_".join(release(tensorflow).split(".")[:2])
        patterns = ["libdali_tf_current.so", f"libdali_tf_{series}.so", "libdali_tf*.so"]
    else:
        patterns = [glob.escape(name)]
    failed_to_load = {library.sha256 for library in plugin.passed_over}
    for pattern in patterns:
        group = [str(path) for path in paths if fnmatchcase(path.name, pattern)]
        loadable = [path for path in group if wheel[path] not in failed_to_load]
        if untested := [path for path in loadable if wheel[path] != tested.sha256]:
            yield f"it would load {join_truncated(untested)}, which this run did not test"
        if loadable:
            return
    yield f"its loader would not find the tested library, {first_line(name)}"


def _folder_in_wheel(library: Library, plugin: Plugin) -> PurePosixPath | None:
    """Known if the library was in a package of the subject's."""
    folder = PurePosixPath(library.path).parent
    beside = (f.name for f in plugin.python_files if PurePosixPath(f.path).parent == folder)
    return next((PurePosixPath(name).parent for name in beside), None)


def _helper_differences(wheel: Mapping[str, str], plugin: Plugin) -> Iterator[str]:
    for helper in plugin.other_libraries:
        name = PurePosixPath(helper.path).name
        digests = {digest for path, digest in wheel.items() if PurePosixPath(path).name == name}
        if digests - {helper.sha256}:
            yield f"its {first_line(name)} is not the tested one"
        elif not digests and _folder_in_wheel(helper, plugin) is not None:
            yield f"it lacks {first_line(name)}, which the tested build loaded"


def _python_differences(wheel: Mapping[str, str], plugin: Plugin) -> Iterator[str]:
    tested = {file.name: file.sha256 for file in plugin.python_files}
    given = {path: digest for path, digest in wheel.items() if path.endswith(PYTHON_SUFFIXES)}
    if untested := [path for path, digest in given.items() if tested.get(path) != digest]:
        yield f"it has Python files that this run did not test: {join_truncated(untested)}"
    loaded = {file.sha256 for file in plugin.files}
    unloaded = (path for path, digest in wheel.items() if digest not in loaded)
    if hiding := [path for path in unloaded if _hides_python_file(path, tested)]:
        yield f"Python would import {join_truncated(hiding)} in place of a tested file"
    if missing := [n for n in tested if n not in given and not n.startswith(_DALI_FOLDER)]:
        yield f"it lacks Python files of the tested build: {join_truncated(missing)}"


def _hides_python_file(path: str, tested: Mapping[str, str]) -> bool:
    """Python prefers the extension module `x.so` or `x.TAG.so` to `x.py`."""
    file = PurePosixPath(path)
    source = file.parent / f"{file.name.partition('.')[0]}.py"
    return file.suffix == ".so" and str(source) in tested

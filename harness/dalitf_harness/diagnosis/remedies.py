"""The commands that fix an installation, for the installer that this environment has."""

import re
import shlex
import shutil
import sys
from collections.abc import Iterable

from packaging.specifiers import SpecifierSet

from dalitf_harness.host.machine import module_folder
from dalitf_harness.host.packages import DALI, TENSORFLOW, Package, installed

NEWEST_DALI = Package("nvidia-dali-cuda120", "2.4.0")
# The plugin of this DALI does not compile for this TensorFlow; the third is a DALI whose does.
_INCOMPATIBLE = (("<=1.35", ">=2.20", NEWEST_DALI.version), (">=2.4", "<2.13", "1.30.0"))


def install(*arguments: str) -> str:
    return _installer("install", arguments)


def uninstall(packages: Iterable[Package]) -> str:
    names = sorted({package.name for package in packages})
    return _installer("uninstall", names if _uses_uv() else ["--yes", *names])


def reinstall(package: Package) -> list[str]:
    """Reinstalls the package's files, and then installs its missing dependencies."""
    return [install("--force-reinstall", "--no-deps", package.pin), install(package.pin)]


def build_plugin(dali: Package | None = None) -> list[str]:
    """Without the wheel cache: a cached wheel does not say which TensorFlow it was built for."""
    dali = dali or next(iter(installed(DALI)), None) or _unpackaged_dali()
    fitting = _fitting(dali)
    commands = [] if fitting == dali else [install(fitting.pin)]
    commands += _build_tools(fitting)
    flags = ("--force-reinstall", "--no-deps", "--no-build-isolation", "--no-cache-dir")
    plugin = f"nvidia-dali-tf-plugin-{fitting.flavour}=={fitting.version}"
    return [*commands, _without_spaces(_installer("install", [*flags, plugin], _cuda_home()))]


def _without_spaces(command: str) -> str:
    """NVIDIA's build splits its paths at spaces, so it reaches such an environment by a link."""
    if " " not in sys.prefix:
        return command
    linked = re.sub(f"'{re.escape(sys.prefix)}(/[^' ]*)'", r"$link\1", command)
    return f"link=$(mktemp -d)/env && ln -s {shlex.quote(sys.prefix)} $link && {linked}"


def _build_tools(dali: Package) -> list[str]:
    # Older plugins need pkg_resources to install.
    wanted = {"setuptools": "<80" * _is_within(dali, "<1.53"), "wheel": ""}
    lacking = [
        name + versions
        for name, versions in wanted.items()
        if not any(_is_within(package, versions) for package in installed(name))
    ]
    return [install(*lacking)] if lacking else []


def _unpackaged_dali() -> Package:
    version = getattr(sys.modules.get("nvidia.dali"), "__version__", NEWEST_DALI.version)
    return Package(NEWEST_DALI.name, version)


def _fitting(dali: Package) -> Package:
    for tensorflow in installed(TENSORFLOW)[:1]:
        for dalis, tensorflows, better in _INCOMPATIBLE:
            if _is_within(dali, dalis) and _is_within(tensorflow, tensorflows):
                return Package(dali.name, better)
    return dali


def _is_within(package: Package, versions: str) -> bool:
    return package.release in SpecifierSet(versions)


def _cuda_home() -> str:
    """TensorFlow's wheel has the CUDA headers that the build needs, so no toolkit is required."""
    if tensorflow := module_folder("tensorflow"):
        cuda = tensorflow / "include/third_party/gpus/cuda"
        if (cuda / "include/cuda_runtime_api.h").exists():
            return f"CUDA_HOME={shlex.quote(str(cuda))} "
    return ""


def _installer(verb: str, arguments: Iterable[str], variables: str = "") -> str:
    if _uses_uv():
        return variables + shlex.join(["uv", "pip", verb, "--python", sys.executable, *arguments])
    pip = variables + shlex.join([sys.executable, "-m", "pip", verb, *arguments])
    return pip if _has_pip() else f"{shlex.quote(sys.executable)} -m ensurepip && {pip}"


def _has_pip() -> bool:
    return bool(installed("pip"))


def _uses_uv() -> bool:
    return not _has_pip() and shutil.which("uv") is not None

"""One cell of the matrix, and its packages."""

import re
from pathlib import Path

from msgspec import Struct
from packaging.version import Version

from dalitf_reports.errors import InputError
from dalitf_reports.model.results import NAME_LIMIT
from dalitf_reports.storage.files import user_path
from dalitf_reports.text import first_line

NIGHTLY = "nightly"
DEVICES = ("cpu", "gpu")
BUILT_IN_PLUGINS = ("nvidia", "reference")


class Cell(Struct, frozen=True, kw_only=True):
    """Cells that differ only in what `dalitf run` is told share one `environment`."""

    name: str = ""
    environment: str = ""
    python: str
    tensorflow: str
    dali: str
    device: str
    plugin: str = "nvidia"
    plugin_package: str = ""
    plugin_dir: str = ""
    label: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"3\.\d+(\.\d+)?", self.python):
            raise InputError(f'python {self.python!r} is not a version such as "3.11"')
        for key, version in (("tensorflow", self.tensorflow), ("dali", self.dali)):
            try:
                version_order(version)
            except ValueError:
                raise InputError(
                    f"{key} {first_line(version, 40)!r} is neither a version nor `nightly`"
                ) from None
        if len(self.label) > NAME_LIMIT or not self.label.isprintable():
            raise InputError(f"a label is one line of at most {NAME_LIMIT} characters")
        if self.device not in DEVICES:
            raise InputError(f"device {self.device!r} is neither `cpu` nor `gpu`")
        if error := self._plugin_error_in():
            raise InputError(error)

    @property
    def tensorflow_package(self) -> str:
        return "tf-nightly" if self.tensorflow == NIGHTLY else "tensorflow"

    @property
    def dali_package(self) -> str:
        return f"nvidia-dali{self._dali_channel}-cuda120"

    @property
    def stock_plugin_package(self) -> str:
        return f"nvidia-dali-tf-plugin{self._dali_channel}-cuda120"

    @property
    def versions(self) -> dict[str, str]:
        return {self.tensorflow_package: self.tensorflow, self.dali_package: self.dali}

    @property
    def nightly_packages(self) -> list[str]:
        return [package for package, version in self.versions.items() if version == NIGHTLY]

    @property
    def requirements(self) -> tuple[str, ...]:
        extra = "[and-cuda]" if self.device == "gpu" else ""
        return (
            _pinned(self.tensorflow_package + extra, self.tensorflow),
            _pinned(self.dali_package, self.dali),
        )

    @property
    def needs_plugin_package(self) -> bool:
        return bool(self.plugin_package) or (self.plugin == "nvidia" and not self.plugin_dir)

    @property
    def subject_arguments(self) -> list[str]:
        directory = ["--plugin-dir", self.plugin_dir] if self.plugin_dir else []
        label = [f"--label={self.label}"] if self.label else []
        return ["--plugin", self.plugin, *directory, *label]

    @property
    def _dali_channel(self) -> str:
        return "-nightly" if self.dali == NIGHTLY else ""

    def _plugin_error_in(self) -> str | None:
        if not all(part.isidentifier() for part in self.plugin.split(".")):
            return f"plugin {self.plugin!r} is not `nvidia`, `reference` or the name of a module"
        if self.plugin not in BUILT_IN_PLUGINS and not self.plugin_package:
            return f"plugin {self.plugin!r} is not `nvidia` or `reference`: give its package too"
        if self.plugin == "reference" and self.plugin_package:
            return "the reference ships with the suite and takes no plugin package"
        if self.plugin_dir and (self.plugin_package or self.plugin != "nvidia"):
            return "a plugin directory runs under NVIDIA's Python API, with no other plugin"
        if self.plugin_package and not Path(self.plugin_package).exists():
            return f"the plugin package {self.plugin_package} does not exist"
        if self.plugin_dir and not any(Path(self.plugin_dir).glob("libdali_tf*.so")):
            return f"{self.plugin_dir} is not a directory that holds a libdali_tf*.so"
        return None


def version_order(version: str) -> Version:
    """A sort key under which a nightly comes after every release."""
    return Version("999!0" if version == NIGHTLY else version)


def tidy(key: str, value: str, base: Path) -> str:
    """A field as a person wrote it, in its one spelling. Paths are relative to `base`."""
    value = value.strip()
    if key in ("plugin_package", "plugin_dir"):
        return str(user_path(value, base).resolve()) if value else ""
    if key == "label" or (key == "plugin" and value.lower() not in BUILT_IN_PLUGINS):
        return value
    return value.lower()


def _pinned(package: str, version: str) -> str:
    return package if version == NIGHTLY else f"{package}=={version}"

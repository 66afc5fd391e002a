"""Finds faults in the installed packages, without importing them."""

import shutil
from collections.abc import Iterator

from dalitf_harness.config.settings import Settings
from dalitf_harness.diagnosis import remedies
from dalitf_harness.diagnosis.findings import Finding
from dalitf_harness.host.machine import module_folder
from dalitf_harness.host.packages import DALI, PLUGIN, TENSORFLOW, Package, installed


def missing_packages(settings: Settings) -> Iterator[Finding]:
    """If any package is missing, the plugin cannot be loaded."""
    has_tensorflow, has_dali = module_folder("tensorflow"), module_folder("nvidia.dali")
    if not has_tensorflow:
        yield _absent("TensorFlow", installed(TENSORFLOW), "tensorflow")
    if not has_dali:
        wanted = [_dali_of(plugin) for plugin in installed(PLUGIN)] or [remedies.NEWEST_DALI]
        yield _absent("DALI", installed(DALI), wanted[0].pin)
    if not settings.is_installed_stock:
        return
    folder = module_folder("nvidia.dali_tf_plugin")
    if folder and any(folder.glob("libdali_tf*.so")):
        return
    summary = f"{folder} holds no libdali_tf*.so" if folder else "NVIDIA's plugin is not installed"
    if not (has_tensorflow and has_dali):
        yield Finding("FAULT", summary, "It is built for TensorFlow and DALI: install them first.")
        return
    advice = "It is a separate package, which is built for your TensorFlow as it installs."
    if not shutil.which("g++"):
        advice += "\nUnless it has a prebuilt library for that, it needs g++, which is missing."
    yield Finding("FAULT", summary, advice, remedies.build_plugin())


def package_conflicts(settings: Settings) -> Iterator[Finding]:
    tensorflows, dalis = installed(TENSORFLOW), installed(DALI)
    plugins = installed(PLUGIN) if settings.is_installed_stock else []
    if len(tensorflows) > 1:
        yield _several("TensorFlow", tensorflows, [remedies.install(tensorflows[0].pin)])
    matching = [dali for dali in dalis if not all(_differences(dali, each) for each in plugins)]
    kept = (matching or dalis)[-1] if dalis else None
    if kept and len(dalis) > 1:
        yield _several("DALI", dalis, [remedies.install(kept.pin)])
    if len(plugins) > 1:
        yield _several("plugin", plugins, remedies.build_plugin(kept))
    elif kept and plugins and not matching:
        yield _mismatch(kept, plugins[0])


def _absent(title: str, packages: list[Package], requirement: str) -> Finding:
    if not packages:
        return Finding("FAULT", f"{title} is not installed", "", [remedies.install(requirement)])
    advice = "This happens when another package with the same files is uninstalled."
    summary = f"{packages[0]} is listed as installed, but its files are gone"
    return Finding("FAULT", summary, advice, remedies.reinstall(packages[0]))


def _several(title: str, packages: list[Package], then: list[str]) -> Finding:
    return Finding(
        "FAULT",
        f"several {title} packages are installed: {', '.join(map(str, packages))}",
        "They overwrite each other's files. Remove them all, and install one.",
        [remedies.uninstall(packages), *then],
    )


def _differences(dali: Package, plugin: Package) -> list[str]:
    differences = ["version"] * (dali.release != plugin.release)
    return differences + ["CUDA flavour"] * (dali.flavour != plugin.flavour)


def _mismatch(dali: Package, plugin: Package) -> Finding:
    is_same_flavour, differences = dali.flavour == plugin.flavour, _differences(dali, plugin)
    return Finding(
        "FAULT",
        f"DALI and its plugin differ in {' and '.join(differences)}: {dali}, but {plugin}",
        "A plugin is made for one build of DALI.",
        [remedies.uninstall([plugin])] * (not is_same_flavour) + remedies.build_plugin(dali),
    )


def _dali_of(plugin: Package) -> Package:
    return Package(f"nvidia-dali-{plugin.flavour}", plugin.version)

"""Chooses the DALI package to build NVIDIA's plugin for: one that exists, and that builds."""

from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from dalitf_harness.diagnosis.published_builds import is_tested, published_builds, results_for
from dalitf_harness.host.packages import DALI, PLUGIN, TENSORFLOW, Package, installed

# The releases for which PyPI has both DALI and the plugin.
_ON_PYPI = {
    "cuda110": SpecifierSet(">=1.28,<=1.50,!=1.35.0"),
    "cuda120": SpecifierSet(">=1.28"),
    "cuda130": SpecifierSet(">=1.51.2"),
}
NEWEST_DALI = Package(
    "nvidia-dali-cuda120", max((b.dali for b in published_builds() if b.works), key=Version)
)


@dataclass(frozen=True)
class DaliChoice:
    """`reason` tells the user why `package` is not the wanted one, or what is not known of it."""

    package: Package
    reason: str = ""


def is_on_pypi(dali: Package) -> bool:
    return dali.flavour in _ON_PYPI and dali.release in _ON_PYPI[dali.flavour]


def dali_to_keep() -> Package | None:
    """Of several installed packages, the one that the installed plugin was made for."""
    dalis = installed(DALI)
    plugins = {(plugin.flavour, plugin.release) for plugin in installed(PLUGIN)}
    matching = [dali for dali in dalis if (dali.flavour, dali.release) in plugins]
    return (matching or dalis)[-1] if dalis else None


def choose_dali(wanted: Package) -> DaliChoice:
    """`wanted` if its plugin can be expected to build for the installed TensorFlow."""
    newest_tested = max((build.tensorflow for build in published_builds()), key=Version)
    tensorflow = next((each.release for each in installed(TENSORFLOW)), newest_tested)
    results = results_for(tensorflow)
    working = [str(dali) for dali in sorted(results, reverse=True) if results[dali]]
    options = [Package(name, dali) for name in (wanted.name, NEWEST_DALI.name) for dali in working]
    better = next(filter(is_on_pypi, options), NEWEST_DALI)
    # A release between two tested ones is expected to behave like both, if they agree.
    version = Version(wanted.release)
    older = [results[dali] for dali in sorted(results) if dali <= version][-1:]
    newer = [results[dali] for dali in sorted(results) if dali >= version][:1]
    pair = f"The plugin of DALI {wanted.release} with TensorFlow {tensorflow}"
    is_prerelease = "-" in wanted.flavour

    if not any(older + newer):
        certainty = "does not" if is_tested(tensorflow, wanted.release) else "is not expected to"
        return _replacement(wanted, better, f"{pair} {certainty} build.", tensorflow)
    if not (is_prerelease or is_on_pypi(wanted)):
        return _replacement(wanted, better, f"PyPI lacks {wanted} or its plugin.", tensorflow)
    if is_tested(tensorflow, wanted.release):
        return DaliChoice(wanted)
    if not (older and all(older + newer)) and better.flavour == wanted.flavour:
        return _replacement(wanted, better, f"{pair} may not build.", tensorflow)
    reason = f"{pair} was not tested."
    if is_prerelease:
        reason += " Add the --extra-index-url that this DALI came from."
    if better != wanted:
        reason += f"\nIf it does not build, install {better.pin} and run this again."
    return DaliChoice(wanted, reason)


def _replacement(wanted: Package, better: Package, reason: str, tensorflow: str) -> DaliChoice:
    claim = "does" if is_tested(tensorflow, better.release) else "is the most likely to"
    reason += f"\n{better} replaces it, and its plugin {claim} build."
    if better.flavour != wanted.flavour:
        reason += " On a GPU it needs a driver for CUDA 12."
    return DaliChoice(better, reason)

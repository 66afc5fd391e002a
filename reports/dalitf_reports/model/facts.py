"""Lists the facts of an environment with labels, to show and to compare them."""

from dalitf_reports.model.results import Environment
from dalitf_reports.text import printable


def facts_of(environment: Environment) -> dict[str, str]:
    """Unknown facts are left out."""
    plugin, library = environment.plugin, environment.plugin.library
    facts = {
        "Plugin": f"{plugin.name} {plugin.version}".strip(),
        "Plugin folder": plugin.directory or "",
        "Loader": "" if plugin.has_loader else "none, so the loader area does not apply",
        "Library": library.path if library else "",
        "SHA-256": library.sha256 if library else "",
        "Skipped libraries": "\n".join(f"{lib.path}: {lib.error}" for lib in plugin.passed_over),
        "TensorFlow": environment.tensorflow,
        "Keras": environment.keras,
        "DALI": environment.dali,
        "NumPy": environment.numpy,
        "Python": environment.python,
        "Platform": environment.platform,
        "CPU": environment.cpu,
        "Cores": str(environment.cores or ""),
        "GPUs": ", ".join(f"{gpu.name} ({gpu.memory_mib:,} MiB)" for gpu in environment.gpus),
        "Driver": environment.driver,
        "CUDA libraries": "\n".join(environment.cuda_libraries),
        "Suite": environment.suite,
        "Seed": str(environment.seed),
        "Depth": f"{environment.depth:g}",
        "Command": environment.command,
        "Notes": "\n".join(environment.notes),
    }
    return {label: printable(fact) for label, fact in facts.items() if fact}


def differences(old: dict[str, str], new: dict[str, str]) -> list[tuple[str, str, str]]:
    """Label, old and new, for each fact that is not the same."""
    return [
        (label, old.get(label, "none"), new.get(label, "none"))
        for label in old | new
        if old.get(label) != new.get(label)
    ]

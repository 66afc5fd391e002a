"""The preconditions that `bench`, `check` and `doctor` test before they start."""

import os

from dalitf_harness.config.settings import Settings
from dalitf_harness.host.gpus import tensorflow_gpu_problem
from dalitf_harness.isolation.child_process import CallFailed, call_once
from dalitf_harness.subject.frameworks import import_frameworks
from dalitf_harness.subject.identity import describe_subject
from dalitf_harness.subject.loading import load_subject
from dalitf_reports.errors import InputError
from dalitf_reports.model.results import Plugin


def prepare_frameworks(settings: Settings) -> str | None:
    """Import TensorFlow and DALI. The result says why nothing can run here, if that is so."""
    # Some releases log errors on every import, which would be printed above the findings.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        import_frameworks(settings)
    except InputError as error:
        return f"{error}; `dalitf doctor` says more"
    problem = gpu_problem(settings) if settings.device == "gpu" else None
    return problem and f"no usable GPU: {problem}"


def identify_subject(settings: Settings, limit: float | None = None) -> Plugin:
    """Load the subject in a child. Raises CallFailed."""
    limit = limit or settings.load_limit
    return call_once(_identify, settings, limit=limit, scale=settings.timeout_scale)


def gpu_problem(settings: Settings) -> str | None:
    try:
        return call_once(tensorflow_gpu_problem, 1, limit=120, scale=settings.timeout_scale)
    except CallFailed as failure:
        return f"while TensorFlow listed the GPUs: {failure}"


def _identify(settings: Settings) -> Plugin:
    return describe_subject(load_subject(settings), settings)

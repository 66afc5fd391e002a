"""What `bench` and `check` need before they can fork their children."""

from dalitf_harness.gpus import tensorflow_obstacle
from dalitf_harness.isolation.remote import CallFailed, Remote
from dalitf_harness.settings import Settings
from dalitf_harness.worker.startup import import_frameworks
from dalitf_reports.errors import InputError


def get_ready(settings: Settings) -> str | None:
    """Import TensorFlow and DALI. The result says why nothing can run here, if that is so."""
    try:
        import_frameworks(settings)
    except InputError as error:
        return f"{error}; `dalitf doctor` says more"
    obstacle = gpu_obstacle(settings) if settings.device == "gpu" else None
    return obstacle and f"no usable GPU: {obstacle}"


def gpu_obstacle(settings: Settings) -> str | None:
    with Remote(settings.timeout_scale) as remote:
        try:
            return remote.call(tensorflow_obstacle, 1, limit=120)
        except CallFailed as failure:
            return f"while TensorFlow listed the GPUs: {failure}"

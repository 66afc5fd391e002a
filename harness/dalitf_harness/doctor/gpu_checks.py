"""Checks that the driver, TensorFlow, DALI and the plugin can each use the GPU."""

import os
from collections.abc import Iterator

from dalitf_harness.config.settings import Settings
from dalitf_harness.diagnosis import remedies
from dalitf_harness.diagnosis.findings import Finding
from dalitf_harness.diagnosis.load_failures import rebuild_advice
from dalitf_harness.doctor import probes
from dalitf_harness.doctor.cuda_advice import advice_for_dali, advice_for_tensorflow
from dalitf_harness.host.gpus import driver_problem, installed_gpus
from dalitf_harness.host.packages import DALI, installed
from dalitf_harness.isolation.child_process import CallFailed, call_once
from dalitf_harness.subject.preflight import gpu_problem

_LIMIT = 90.0


def check_gpu(settings: Settings, *, is_loaded: bool) -> Iterator[Finding]:
    scale = settings.timeout_scale
    try:
        problem = call_once(driver_problem, 1, limit=_LIMIT, scale=scale)
        newest = 0 if problem else call_once(probes.newest_cuda_of_driver, limit=10, scale=scale)
    except CallFailed as failure:
        problem = f"the NVIDIA driver fails: {failure}"
    if problem:
        yield _no_gpu(problem, scale)
        return
    if problem := gpu_problem(settings):
        yield Finding(
            "FAULT", "TensorFlow cannot use the GPU", *_cuda_for_tensorflow(scale), evidence=problem
        )
    else:
        names = ", ".join(gpu.name for gpu in installed_gpus()[0])
        yield Finding("ok", f"TensorFlow sees the GPU {names}".strip())
    if error := probes.error_of(settings, _LIMIT, probes.run_dali, "gpu"):
        yield Finding("FAULT", "DALI cannot use the GPU", *advice_for_dali(newest, settings), error)
        return
    yield Finding("ok", "DALI runs a pipeline on the GPU")
    if error := probes.error_of(settings, _LIMIT, probes.decode_on_gpu):
        commands = [remedies.install(dali.pin) for dali in installed(DALI)[:1]]
        advice = "Its decoders are in packages that DALI depends on."
        yield Finding("FAULT", "DALI cannot decode an image on the GPU", advice, commands, error)
    if problem or not is_loaded:
        return
    if error := probes.error_of(settings, _LIMIT, probes.run_bridge, settings, "gpu"):
        summary = "the plugin cannot deliver a batch on the GPU"
        yield Finding("FAULT", summary, *rebuild_advice(settings), evidence=error)
    else:
        yield Finding("ok", "the plugin delivers a batch on the GPU")


def _no_gpu(problem: str, scale: float) -> Finding:
    summary = f"no usable GPU: {problem}"
    if _is_gpu_hidden(scale):
        return Finding("FAULT", summary, "", ["unset CUDA_VISIBLE_DEVICES"])
    advice = (
        "Install NVIDIA's driver, and restart after an upgrade of it. Start a container with\n"
        "`--gpus all`. This lists the GPU once that is fixed:"
    )
    return Finding("FAULT", summary, advice, ["nvidia-smi"])


def _is_gpu_hidden(scale: float) -> bool:
    if "CUDA_VISIBLE_DEVICES" not in os.environ:
        return False
    try:
        return call_once(probes.has_gpu_when_unhidden, limit=_LIMIT, scale=scale)
    except CallFailed:
        return False


def _cuda_for_tensorflow(scale: float) -> tuple[str, list[str]]:
    try:
        is_cuda_build, missing = call_once(probes.cuda_of_tensorflow, limit=_LIMIT, scale=scale)
    except CallFailed:
        return "", []
    return advice_for_tensorflow(missing, is_cuda_build=is_cuda_build)

"""The marks that checks carry. `pytest --markers` describes them."""

import pytest

requirement = pytest.mark.requirement
applies = pytest.mark.applies
fresh_process = pytest.mark.fresh_process
time_limit = pytest.mark.time_limit
busy_gpu = pytest.mark.busy_gpu
cases = pytest.mark.parametrize

cpu_only = applies(tiers=("cpu",))
gpu_only = applies(tiers=("gpu", "multi-gpu"))

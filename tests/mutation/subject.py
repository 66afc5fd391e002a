"""The stock plugin with the faults that DALITF_MUTANT names: `--plugin mutation.subject`."""

import os

from mutation import seams
from mutation.control import NO_FAULTS
from mutation.mutants import all_mutants

_api = seams.open_stock_plugin()
for _name in os.environ["DALITF_MUTANT"].split(","):
    if _name == "control":
        for _seam, _advice in NO_FAULTS:
            _seam(_advice)
    else:
        _mutant = all_mutants()[_name]
        _mutant.seam(_mutant.advice)


def __getattr__(name):
    return getattr(_api, name)


def __dir__():
    return dir(_api)

"""The manifest: the checks and waivers of one version of the suite. It needs no TensorFlow."""

import msgspec

from dalitf_reports.model.catalogue import Check, Requirement
from dalitf_reports.model.results import Waiver

MANIFEST_FORMAT = 1


class Manifest(msgspec.Struct, frozen=True):
    version: int
    suite: str
    requirements: tuple[Requirement, ...]
    checks: tuple[Check, ...]
    waivers: tuple[Waiver, ...]

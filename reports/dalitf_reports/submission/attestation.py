"""A run as an in-toto statement with the test-result predicate, ready to be signed."""

import hashlib
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from dalitf_reports.model.categories import Category, category_of
from dalitf_reports.model.results import Run
from dalitf_reports.model.verdict import CERTIFYING


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def attestation(run: Run, evidence: Mapping[str, bytes]) -> dict[str, Any]:
    """The subject is the library. A signature also covers the `evidence`, by its digests."""

    def checks(*outcomes: Category) -> list[str]:
        return [result.id for result in run.results if category_of(result) in outcomes]

    library = run.environment.plugin.library
    warned = checks("waived", "warning", "noted")
    result = "FAILED" if run.verdict not in CERTIFYING else "WARNED" if warned else "PASSED"
    subject = library and _resource(PurePosixPath(library.path).name, library.sha256)
    suite = {
        "name": "dali-tf-conformance",
        "uri": f"pkg:generic/dali-tf-conformance@{run.environment.suite}",
        "annotations": {
            "verdict": run.verdict,
            "tier": run.tier,
            "tensorflow": run.environment.tensorflow,
            "dali": run.environment.dali,
        },
    }
    files = [_resource(name, sha256(data)) for name, data in sorted(evidence.items())]
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [subject] if subject else [],
        "predicateType": "https://in-toto.io/attestation/test-result/v0.1",
        "predicate": {
            "result": result,
            "configuration": [suite, *files],
            "passedTests": checks("passed", "mended"),
            "warnedTests": warned,
            "failedTests": checks("failed", "not_run"),
        },
    }


def _resource(name: str, digest: str) -> dict[str, Any]:
    return {"name": name, "digest": {"sha256": digest}}

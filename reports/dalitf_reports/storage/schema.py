"""The JSON Schema of `results.json`. Running this module rewrites its file."""

from pathlib import Path

import msgspec

from dalitf_reports.model.results import SCHEMA_VERSION, Run
from dalitf_reports.storage.results import encode_json

SCHEMA_PATH = Path(__file__).parents[1] / "results.schema.json"


def results_schema() -> bytes:
    schema = msgspec.json.schema(Run)
    schema["$defs"]["Run"]["properties"]["schema_version"] = {"const": SCHEMA_VERSION}
    return encode_json(
        {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": f"results.json of dali-tf-conformance, version {SCHEMA_VERSION}",
            **schema,
        }
    )


if __name__ == "__main__":
    SCHEMA_PATH.write_bytes(results_schema())

"""Runs the conformance checks on a subject, and is the `dalitf` command."""

import dalitf_reports  # noqa: F401  (it keeps the names of earlier releases importable)

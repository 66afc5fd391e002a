"""The requirements, and the checks that hold a plugin to them."""

import dalitf_harness  # noqa: F401  (it keeps the names of earlier releases importable)

"""The requirements, and the checks that test a plugin against them."""

import dalitf_harness  # noqa: F401  (it keeps the names of earlier releases importable)

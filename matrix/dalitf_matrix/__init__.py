"""The table of cells, and installing and running them. Imports no TensorFlow."""

import dalitf_reports  # noqa: F401  (it keeps the names of earlier releases importable)

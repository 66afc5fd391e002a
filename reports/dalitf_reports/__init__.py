"""Results, verdicts and every report made from them. Needs no TensorFlow."""

from dalitf_reports import compat

compat.install()

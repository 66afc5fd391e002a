from mutation.patches import patch


def _in_loader(name, fault, old, new):
    patch(name, "loader", fault, ("loader.py", old, new))


_in_loader(
    "later_loads_return_nothing",
    "only the first call returns the module",
    "    with _lock:\n",
    "    if _module:\n        return None\n    with _lock:\n",
)
_in_loader("loads_every_time", "each call searches again", "if _module is None:", "if True:")
_in_loader(
    "current_not_preferred",
    "`libdali_tf_current.so` ranks like any other",
    "return not is_current,",
    "return True,",
)
_in_loader(
    "minor_version_ignored",
    "a library matches TensorFlow by the major version alone",
    "version[:2] != installed",
    "version[:1] != installed[:1]",
)
_in_loader(
    "three_libraries_tried",
    "the search gives up after three libraries",
    "for path in candidates:",
    "for path in candidates[:3]:",
)
_in_loader("last_error_raised", "the last library's error is raised", "failures[0]", "failures[-1]")
_in_loader("subfolders_searched", "libraries in subfolders count", ".glob(", ".rglob(")
_in_loader("dali_not_imported", "DALI is assumed to be loaded", "    import nvidia.dali\n", "")

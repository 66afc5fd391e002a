__version__ = "2.15.1"
load_op_library = None

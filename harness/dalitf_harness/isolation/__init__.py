"""Running code that may abort, hang or flood its output, in forked children."""

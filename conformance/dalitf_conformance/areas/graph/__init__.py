"""Datasets in graphs, the signatures of the ops, and the module's small functions."""

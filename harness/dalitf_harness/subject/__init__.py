"""Imports TensorFlow and DALI, loads the build under test, and describes it."""

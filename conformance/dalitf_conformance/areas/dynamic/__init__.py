"""DALI's dynamic API, and the passage of its tensors to and from TensorFlow and the subject."""

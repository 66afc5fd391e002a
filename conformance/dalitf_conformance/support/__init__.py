"""Code that all areas use: access to the subject, test data, oracles and comparisons."""

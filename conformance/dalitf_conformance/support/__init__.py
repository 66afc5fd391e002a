"""What the areas share: the bridge to the subject, test data, oracles and comparisons."""

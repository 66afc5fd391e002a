"""Where batches are delivered, and that they stay intact on the way there."""

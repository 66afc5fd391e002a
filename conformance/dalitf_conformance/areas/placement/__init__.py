"""The device on which batches are delivered, and their integrity during the transfer."""

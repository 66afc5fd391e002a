"""Golden tables: expectations worked out once by an oracle, and kept as readable files."""

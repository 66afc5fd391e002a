"""Golden tables: expected values that an oracle computed once, stored as readable files."""

"""The sequential test as a client of the engine."""

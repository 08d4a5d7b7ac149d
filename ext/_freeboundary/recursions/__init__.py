"""Backward recursions for looks and for counts."""

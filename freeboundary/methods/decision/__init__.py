"""A `SequentialDecision` as a stopping problem."""

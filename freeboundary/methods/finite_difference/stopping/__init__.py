"""A `StoppingProblem` as a client of the engine."""

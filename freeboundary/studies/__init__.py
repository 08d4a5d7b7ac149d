"""Questions that take many solves: cross-validation, convergence, work against precision, and sweeps."""

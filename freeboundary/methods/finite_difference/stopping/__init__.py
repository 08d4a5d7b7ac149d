"""The engine's client for any `StoppingProblem`: survey it, lay a mesh, march and extrapolate."""

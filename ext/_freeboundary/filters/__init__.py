"""The posterior of the drift, for each kind of prior."""

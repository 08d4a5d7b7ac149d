"""Rules that stop on entering a set of any shape."""

from freeboundary.decisions.stopping import decider, stopper

__all__ = ["decider", "stopper"]

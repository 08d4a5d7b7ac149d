"""Rules that count the events of a Poisson process."""

from freeboundary.decisions.counting import counter

__all__ = ["counter"]

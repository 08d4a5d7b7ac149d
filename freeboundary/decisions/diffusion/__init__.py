"""Rules that watch a Brownian motion with a drift."""

from freeboundary.decisions.diffusion import sources

__all__ = ["sources"]

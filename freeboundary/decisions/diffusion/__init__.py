"""Rules that watch a Brownian motion with a drift."""

from freeboundary.decisions.diffusion import watcher

__all__ = ["watcher"]

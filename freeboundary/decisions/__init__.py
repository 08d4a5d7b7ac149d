"""What a rule does: its error rates and duration, simulated tests, and a live one."""

from freeboundary.decisions import counting, diffusion

__all__ = ["counting", "diffusion"]  # Importing a kind of data registers it with `procedure_of`.

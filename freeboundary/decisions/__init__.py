"""What a rule does: its error rates and duration, simulated tests, and a live one."""

from freeboundary.decisions import counting, diffusion, stopping

__all__ = ["counting", "diffusion", "stopping"]  # Importing each registers it with `procedure_of`.

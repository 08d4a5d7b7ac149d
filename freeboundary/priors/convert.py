"""Take whatever a user gives as a prior."""

from typing import Any

from freeboundary.priors.base import Prior


def as_prior(name: str, law: Any) -> Prior:
    if isinstance(law, Prior):
        return law
    raise TypeError(f"{name} must be fb.Normal, fb.Discrete or fb.Mixture, not {law!r:.60}")

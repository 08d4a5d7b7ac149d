"""How each complementarity problem is solved."""

from dataclasses import dataclass

from freeboundary import checks


@dataclass(frozen=True)
class PSOR:
    """Projected successive over-relaxation.

    `omega` is the relaxation factor, between 0 and 2; by default each solve chooses it from its matrix.
    With `predictor`, a direct solve on the predicted contact set starts the sweeps, and one sweep
    usually certifies it. Without, the sweeps do all the work and reach the same answer.
    """

    omega: float | None = None
    predictor: bool = True

    def __post_init__(self) -> None:
        if self.omega is not None:
            omega = checks.number("omega", self.omega)
            if not 0 < omega < 2:
                raise ValueError(f"omega must lie strictly between 0 and 2, or be None, not {omega:g}")
            object.__setattr__(self, "omega", omega)
        checks.one_of("predictor", self.predictor, (True, False))

    @property
    def settings(self) -> tuple[float, bool]:
        """The arguments that the kernels take."""
        return self.omega or 0.0, self.predictor

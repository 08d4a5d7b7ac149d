"""Why a test ends before it begins. The usual cause is a threshold that was left at its default."""

from scipy.special import expit

LOPSIDED = 1e-3
"""Below this prior probability for one side, the threshold is a likelier mistake than the cost."""


def why_decide_at_once(accepts_h1: bool, log_odds: float, threshold: float, one_sided: bool = False) -> str:
    """`log_odds` are those of H1 under the prior."""
    doubt = float(expit(-log_odds if accepts_h1 else log_odds))
    other_side = f"{'below' if accepts_h1 else 'above'} the threshold, {threshold:g}"
    if one_sided or not doubt:
        return f"the prior has no mass {other_side}, so data cannot change the verdict; check threshold"
    if doubt < LOPSIDED:
        return f"the prior has only {doubt:.2g} of its mass {other_side}; check threshold"
    return "waiting costs more than the data are worth; lower cost, or raise the losses"


def opening_lines(first_move: str, reason: str | None) -> dict[str, str]:
    return {"at the start": first_move} | ({"because": reason} if reason else {})

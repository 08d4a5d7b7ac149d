"""The speed targets for the sequential test. Y is compiled policy iteration on 800 by 800."""

import freeboundary as fb
from bench import peers, scaling
from bench._measure import yardstick
from bench._solving import ROWS, STANDARD, solve_seconds
from bench.entry_points import import_ratio


def _ratios():
    """What is measured, its ratio, and the most that the ratio should be."""
    y = yardstick()
    yield "finite differences to 1e-4 / Y", solve_seconds(STANDARD, tol=1e-4) / y, 1 / 4
    yield "finite differences to 1e-6 / Y", solve_seconds(STANDARD, tol=1e-6) / y, 5
    yield "integral equations to 1e-9 / Y", solve_seconds(STANDARD, fb.IntegralEquation(), 1e-9) / y, 1 / 2

    took = {name: run.seconds for name, run in peers.on_one_grid().items()}
    for peer, most in ((peers.POLICY, 1 / 2), (peers.PETSC, 1 / 50), (peers.PSOR, 1 / 50)):
        if peer in took:
            yield f"1600 by 1600 / {peer}", took[peers.DEFAULT] / took[peer], most
    took = {name: run.seconds for name, run in peers.at_equal_error().items()}
    yield f"at equal risk error / {peers.POLICY}", took[peers.DEFAULT] / took[peers.POLICY], 1 / 2
    yield f"plain PSOR at equal risk error / {peers.PSOR}", took[peers.PLAIN] / took[peers.PSOR], 1 / 5

    for method, most in ((fb.CrankNicolson(), 2), (fb.IntegralEquation(), 10)):
        slowest, name = max((solve_seconds(row, method, 1e-4, 0.2), name) for name, row in ROWS.items())
        yield f"slowest row to 1e-4 by {type(method).__name__} ({name}) / Y", slowest / y, most
    for ratio in ("time ratio", "memory ratio"):
        worst, what = max((row.get(ratio, 0), row["what"]) for row in scaling.growth())
        yield f"worst {ratio} for ten times the size ({what})", worst, 12
    yield "import / numpy and scipy.special", import_ratio(), 1.3


def run():
    rows = [
        {"work": work, "ratio": ratio, "target": most, "met": "yes" if ratio <= most else "NO"}
        for work, ratio, most in _ratios()
    ]
    yield fb.Table.from_records(rows, f"Targets, with Y = {1e3 * yardstick():.2f} ms", 3)

"""The test of a Poisson rate, beside its targets."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import freeboundary as fb
from bench._measure import nudges, seconds, yardstick
from tests.references import load

MANY_EVENTS = {"shape": 1000, "rate": 1, "threshold": 1000, "cost": 0.002, "horizon": 10}


def solve(arguments: dict[str, Any], fresh: Iterator[float]) -> fb.PoissonSolution:
    given = arguments | {"cost": arguments["cost"] * next(fresh)}
    return fb.solve(fb.PoissonTest(fb.Gamma(given.pop("shape"), given.pop("rate")), **given))


def run() -> Iterator[fb.Table]:
    cases = {name: (row["test"], 1) for name, row in load("poisson").items()}
    cases["10,000 expected events"] = MANY_EVENTS, 100
    cases["the same, waiting almost free"] = MANY_EVENTS | {"cost": 1e-7}, 100
    cases["the same, at 1000 looks"] = MANY_EVENTS | {"looks": [k / 100 for k in range(1, 1001)]}, 100
    rows = [
        {"test": name, "Y": seconds(partial(solve, arguments, nudges())) / yardstick(), "target": most}
        for name, (arguments, most) in cases.items()
    ]
    yield fb.Table.from_records(rows, "Times in yardsticks", 3)

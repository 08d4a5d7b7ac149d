"""The reference tables in data/ and the problems that they describe, for tests and benchmarks."""

import json
from pathlib import Path

from scipy import stats

import freeboundary as fb

STANDARD_RISK = 0.28727816348


def load(table):
    """The rows of data/TABLE.json, by name."""
    return json.loads((Path(__file__).parent / "data" / f"{table}.json").read_text())


def build_prior(spec):
    match spec["kind"]:
        case "normal":
            return fb.Normal(spec["mean"], spec["sd"])
        case "discrete":
            return fb.Discrete(spec["points"], spec["weights"])
        case "mixture":
            return fb.Mixture([build_prior(part) for part in spec["components"]], spec["weights"])
    return getattr(stats, spec["name"])(*spec["args"])


def build_test(arguments, **changes):
    """The SequentialTest for a row's `test` entry."""
    given = {name: value for name, value in arguments.items() if value is not None}
    return fb.SequentialTest(**given | {"prior": build_prior(given["prior"])} | changes)


def standard_test(**changes):
    """A standard normal prior, a cost of 0.05 and a horizon of 1."""
    return fb.SequentialTest(**{"prior": fb.Normal(0, 1), "cost": 0.05, "horizon": 1} | changes)

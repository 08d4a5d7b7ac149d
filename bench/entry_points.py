"""Starting up, and the calls around a solve, on small and large inputs."""

import os
import subprocess
import sys
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

import freeboundary as fb
from bench._measure import seconds

OPTIONS = "--prior normal:0,1 --cost 0.05 --horizon 1"
PRIORS = {"normal": fb.Normal(0.2, 0.7), "Student": stats.t(4, 0.1, 0.6)}


def process_seconds(*words):
    """The time of a new interpreter whose bytecode is cached, as it is for an installed package."""
    cached = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": "build/bytecode"}
    launch = partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True, env=cached)
    launch()
    return seconds(launch, budget=4)


def import_ratio():
    return process_seconds("-c", "import freeboundary") / process_seconds("-c", "import numpy, scipy.special")


def _starts():
    for module in ("numpy, scipy.special", "freeboundary"):
        yield {"command": f"import {module}", "ms": 1e3 * process_seconds("-c", f"import {module}")}
    for line in (f"solve {OPTIONS}", f"solve {OPTIONS} --cross-validate", f"converge {OPTIONS}"):
        yield {
            "command": f"freeboundary {line}",
            "ms": 1e3 * process_seconds("-m", "freeboundary", *line.split()),
        }


def _calls(prior):
    describe = partial(fb.SequentialTest, prior, 0.03, 2.5, false_positive_loss=2)
    test = describe()
    solution, integral = fb.solve(test), fb.solve(test, fb.IntegralEquation())
    calls = {
        "SequentialTest": describe,
        "solve": lambda: fb.solve(describe()),
        "cross_validate": lambda: fb.cross_validate(describe()),
        "convergence": lambda: fb.convergence(describe()),
        "print the summary and table": lambda: f"{solution}{solution.table()}",
        "plot": lambda: plt.close(solution.plot().figure),
        "plot_value": lambda: plt.close(solution.plot_value().figure),
    }
    for size in (1, 10_000):
        t, pi = np.random.default_rng(0).uniform(0.01, 0.99, (2, size))
        calls |= {
            f"posterior at {size:,}": partial(test.posterior, t, pi),
            f"volatility at {size:,}": partial(test.volatility, t, pi),
            f"boundaries at {size:,}": partial(solution.boundaries, t),
            f"boundaries in x at {size:,}": partial(solution.boundaries, t, "x"),
            f"value at {size:,}": partial(solution.value, t, pi),
            f"value at {size:,}, integral equations": partial(integral.value, t, pi),
        }
    return calls


def run():
    yield fb.Table.from_records(_starts(), "A new process", 3)
    columns = {}
    for name, prior in PRIORS.items():
        calls = _calls(prior)
        columns |= {
            "call": list(calls),
            f"ms, {name} prior": [1e3 * seconds(call, 0.2) for call in calls.values()],
        }
    yield fb.Table(columns, "Calls", 4)

"""Time and memory for ten times the nodes, steps or atoms."""

from functools import cache, partial

import numpy as np

import freeboundary as fb
from bench._measure import peak_megabytes, seconds
from tests.references import standard_test

DRAWS = np.random.default_rng(0).normal(0.2, 1, 1_000_000)
JOBS = {
    "nodes": (lambda n: fb.solve(standard_test(), fb.CrankNicolson(n, 400)), (400, 4_000, 40_000)),
    "steps": (lambda n: fb.solve(standard_test(), fb.CrankNicolson(400, n)), (400, 4_000, 40_000)),
    "atoms": (lambda n: fb.solve(standard_test(prior=fb.Discrete(DRAWS[:n]))), [10**k for k in range(1, 7)]),
}


@cache
def growth():
    rows = []
    for name, (job, sizes) in JOBS.items():
        for size in sizes:
            solve = partial(job, size)
            row = {"what": name, "size": size, "ms": 1e3 * seconds(solve), "MB": peak_megabytes(solve)}
            if size != sizes[0]:
                row |= {"time ratio": row["ms"] / rows[-1]["ms"], "memory ratio": row["MB"] / rows[-1]["MB"]}
            rows.append(row)
    return rows


def run():
    yield fb.Table.from_records(growth(), "Each size against a tenth of it", 3)

"""Grid refinement on the standard test, and work against precision."""

from functools import partial

import freeboundary as fb
from bench._measure import output, peak_megabytes, seconds
from tests.references import standard_test

GRIDS = [100 * 2**doublings for doublings in range(8)]


def run():
    test = standard_test()
    study = fb.convergence(test, GRIDS)
    study.plot().figure.savefig(output("refinement.png"))
    rows = study.table().to_records()
    for row in rows:
        solve = partial(fb.solve, test, fb.CrankNicolson(row["n"], row["n"]))
        row["seconds"] = seconds(solve)
        row |= {
            "ns per node and step": 1e9 * row["seconds"] / row["n"] ** 2,
            "peak MB": peak_megabytes(solve),
        }
    yield fb.Table.from_records(rows, study.table().title, 3, {"risk": ".10f"})

    costs = fb.work_precision(test, repeats=5)
    costs.plot().figure.savefig(output("work-precision.png"))
    yield costs.table()

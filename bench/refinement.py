"""Grid refinement on the standard test, and work against precision."""

from dataclasses import replace
from functools import partial

import freeboundary as fb
from bench._measure import output, peak_megabytes, seconds
from tests.references import standard_test

GRIDS = [100 * 2**doublings for doublings in range(8)]


def run(methods=None):
    test = standard_test()
    # Plain sweeps take time like n³, so methods that are chosen get the smaller grids.
    grids, methods = GRIDS[:5] if methods else GRIDS, methods or {"default": fb.CrankNicolson()}
    study = fb.convergence(test, grids, methods)
    study.plot().figure.savefig(output("refinement.png"))
    rows = study.table().to_records()
    for row in rows:
        solve = partial(fb.solve, test, replace(methods[row["method"]], n_space=row["n"], n_time=row["n"]))
        row["seconds"] = seconds(solve)
        row |= {
            "ns per node and step": 1e9 * row["seconds"] / row["n"] ** 2,
            "peak MB": peak_megabytes(solve),
        }
    yield fb.Table.from_records(rows, study.table().title, 3, {"risk": ".10f"})

    costs = fb.work_precision(test, repeats=5)
    costs.plot().figure.savefig(output("work-precision.png"))
    yield costs.table()

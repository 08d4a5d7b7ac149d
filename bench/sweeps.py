"""A sweep of 1,000 tests on one thread, two threads and a dask cluster."""

from functools import partial

import joblib
import numpy as np
from distributed import Client, LocalCluster

import freeboundary as fb
from bench._measure import seconds

GRID = {"cost": np.geomspace(0.005, 0.1, 40), "horizon": np.geomspace(0.5, 10, 25)}
sweep = partial(fb.sweep, partial(fb.SequentialTest, fb.Normal(0, 1)), GRID, progress=False)


def _measure(tol, n_jobs):
    risks = []
    took = seconds(lambda: risks.append(sweep(tol=tol, n_jobs=n_jobs).values), budget=4)
    return took, risks[0]


def _rows(tol):
    results = {"one thread": _measure(tol, 1), "two threads": _measure(tol, 2)}
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, Client(cluster), joblib.parallel_config(backend="dask"):
        results["dask, two processes"] = _measure(tol, -1)
    serial, risks = results["one thread"]
    for name, (took, found) in results.items():
        same = np.array_equal(found, risks)
        yield {"tol": tol, "workers": name, "seconds": took, "speed-up": serial / took, "same risks": same}


def run():
    rows = [*_rows(1e-4), *_rows(1e-6)]
    yield fb.Table.from_records(rows, "1,000 tests; the target for two threads is 1.7", 3)

"""A sweep of 1,000 tests on one thread, two threads and a dask cluster."""

from functools import partial

import joblib
import numpy as np
from distributed import Client, LocalCluster

import freeboundary as fb
from bench._measure import seconds

GRID = {"cost": np.geomspace(0.005, 0.1, 40), "horizon": np.geomspace(0.5, 10, 25)}
sweep = partial(fb.sweep, partial(fb.SequentialTest, fb.Normal(0, 1)), GRID, progress=False)


def _measure(n_jobs):
    return seconds(partial(sweep, n_jobs=n_jobs), budget=8), sweep(n_jobs=n_jobs).values


def run():
    results = {"one thread": _measure(1), "two threads": _measure(2)}
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, Client(cluster), joblib.parallel_config(backend="dask"):
        results["dask, two processes"] = _measure(-1)
    serial, risks = results["one thread"]
    rows = [
        {
            "workers": name,
            "seconds": took,
            "speed-up": serial / took,
            "same risks": np.array_equal(found, risks),
        }
        for name, (took, found) in results.items()
    ]
    yield fb.Table.from_records(rows, "1,000 tests at tol=1e-4; the target for two threads is 1.7", 3)

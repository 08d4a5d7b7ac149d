import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

import freeboundary as fb
from tests.references import standard_test

GRID = {"cost": [0.02, 0.05, 0.1], "horizon": np.array([1, 2])}


def test_each_parameter_has_an_axis():
    result = fb.sweep(standard_test, GRID)
    risks = [[fb.solve(standard_test(cost=c, horizon=h)).risk for h in GRID["horizon"]] for c in GRID["cost"]]
    np.testing.assert_array_equal(result.values, risks)
    assert list(result.to_pandas().iloc[3][["cost", "horizon", "risk"]]) == [0.05, 2, risks[1][1]]


def test_further_columns_can_be_measured():
    result = fb.sweep(standard_test, GRID, measure=lambda solution: {"upper": solution.boundaries(0)[1]})
    assert result["upper"][1, 0] == fb.solve(standard_test()).boundaries(0)[1]
    with pytest.raises(KeyError, match="lower"):
        result["lower"]


def test_a_failure_is_reported_and_loses_nothing_else(caplog):
    result = fb.sweep(standard_test, {"cost": [0.05, -1, 0.1]})
    (failure,) = result.failures
    assert failure.parameters == {"cost": -1}
    assert failure.error.startswith("ValueError: cost")
    assert list(np.isnan(result.values)) == [False, True, False]
    assert "cost must be positive" in str(result)
    assert "{'cost': -1}" in caplog.text


def test_a_dask_cluster_gives_the_same_numbers():
    def make_test(cost, horizon):
        return fb.SequentialTest(fb.Normal(0, 1), cost, horizon)

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        remote = fb.sweep(make_test, GRID)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    local = fb.sweep(make_test, GRID)
    np.testing.assert_array_equal(remote.values, local.values)


@pytest.mark.parametrize(("parameters", "error"), [({"cost": []}, ValueError), ([0.1], TypeError)])
def test_bad_parameters_are_named(parameters, error):
    with pytest.raises(error, match=r"^parameters"):
        fb.sweep(standard_test, parameters)

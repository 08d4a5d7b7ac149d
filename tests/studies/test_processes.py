"""Laws reach other processes unchanged. Each script runs in a fresh interpreter, whose state is the point."""

import json
import pickle
import subprocess
import sys
import threading

import joblib
import pytest
from scipy import stats

import freeboundary as fb
from tests.references import standard_test

LAWS = """
from scipy import stats

class Tent(stats.rv_continuous):
    def _pdf(self, x):
        return 1 - abs(x)

LAWS = [
    stats.Normal(mu=0.8, sigma=0.5),
    stats.Normal(mu=0.2, sigma=2),
    stats.truncate(stats.Normal(mu=0.3, sigma=2), -1, 5),
    2 * stats.Uniform(a=-1, b=2) + 0.5,
    stats.exp(stats.Normal(mu=0.1, sigma=0.2)) - 1,
    stats.Mixture([stats.Normal(mu=-1, sigma=0.5), stats.Uniform(a=0, b=2)], weights=[0.3, 0.7]),
    stats.make_distribution(stats.gamma)(a=3) - 2,
    Tent(a=-1, b=1)(loc=0.1),
]
"""
SWEEP = """
import contextlib, json, sys
import joblib
import freeboundary as fb

def risks():
    def make_test(prior):
        return fb.SequentialTest(prior, 0.01, 1)

    given = fb.sweep(make_test, {"prior": LAWS})
    held = fb.sweep(lambda i: fb.SequentialTest(LAWS[i], 0.01, 1, threshold=LAWS[0].mean()), {"i": [1, 2]})
    return [*given.values, *held.values]

if __name__ == "__main__":
    cluster = contextlib.nullcontext()
    if sys.argv[1] == "dask":
        from distributed import Client
        cluster = Client(n_workers=2, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with cluster, joblib.parallel_config(sys.argv[1], n_jobs=2):
        remote = risks()
    print(json.dumps([remote, risks()]))
"""


def run(tmp_path, script, *arguments):
    (tmp_path / "script.py").write_text(script)
    words = [sys.executable, "script.py", *arguments]
    return subprocess.run(words, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.parametrize("backend", ["loky", "dask", "multiprocessing"])
def test_a_sweep_on_processes_solves_the_priors_that_it_was_given(tmp_path, backend):
    remote, local = json.loads(run(tmp_path, LAWS + SWEEP, backend))
    assert remote[:2] == pytest.approx([0.05480, 0.15396], abs=2e-5)
    assert remote == pytest.approx(local, rel=1e-12)


def test_a_pickled_solution_is_whole_in_a_fresh_process(tmp_path):
    report = "\nfor s in solutions: print(s, fb.solve(fb.SequentialTest(s.problem.prior, 0.1, 1)).risk)"
    start = "import pickle, freeboundary as fb\n"
    save = """
solutions = [fb.solve(fb.SequentialTest(law, 0.01, 1)) for law in LAWS]
open("saved", "wb").write(pickle.dumps(solutions))"""
    saved = run(tmp_path, start + LAWS + save + report)
    assert run(tmp_path, start + "solutions = pickle.load(open('saved', 'rb'))" + report) == saved


def test_a_law_that_plain_pickle_damaged_is_mended(tmp_path):
    law = stats.truncate(stats.Normal(mu=0.3, sigma=2), -1, 5)
    (tmp_path / "saved").write_bytes(pickle.dumps([law, stats.Normal(mu=0.8, sigma=0.5)]))
    script = """
import pickle, freeboundary as fb
for law in pickle.load(open("saved", "rb")):
    print(fb.SequentialTest(law, 1).posterior(0, 0))"""
    found = list(map(float, run(tmp_path, script).split()))
    assert found == pytest.approx([law.ccdf(0), stats.norm.cdf(1.6)])


@pytest.mark.parametrize("config", [{"n_jobs": 1}, {"backend": "sequential"}])
def test_a_sweep_keeps_to_the_configured_workers(config):
    with joblib.parallel_config(**config):
        result = fb.sweep(standard_test, {"cost": [1, 2]}, measure=lambda _: {"id": threading.get_ident()})
    assert set(result["id"]) == {threading.get_ident()}


def test_more_threads_than_cores_can_be_configured():
    count = joblib.cpu_count() + 1
    all_at_work = threading.Barrier(count, timeout=60)
    with joblib.parallel_config(n_jobs=count):
        result = fb.sweep(standard_test, {"cost": [0.1] * count}, measure=lambda _: {"n": all_at_work.wait()})
    assert not result.failures

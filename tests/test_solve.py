import subprocess
import sys

import numpy as np
import pytest

import freeboundary as fb
from tests.references import STANDARD_RISK, standard_test


def test_defaults():
    solution = fb.solve(standard_test())
    assert (solution.method, solution.tol) == (fb.CrankNicolson(), 1e-4)
    assert solution.risk == pytest.approx(STANDARD_RISK, rel=1e-4)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"tol": 0}, ValueError, "tol must be positive"),
        ({"tol": np.nan}, ValueError, "tol has the value nan"),
        ({"tol": 4}, ValueError, "below 1"),
        ({"tol": "1e-4"}, TypeError, "tol must be a real number"),
        ({"tol": 1e-9}, ValueError, "use tol=1e-08, or the method IntegralEquation"),
        ({"tol": 1e-13, "method": fb.IntegralEquation()}, ValueError, "use tol=1e-09$"),
        ({"tol": 1e-4, "method": fb.CrankNicolson(100, 100)}, ValueError, "either tol or a grid"),
        ({"method": "integral"}, TypeError, r"fb.IntegralEquation\(\)"),
        ({"method": fb.CrankNicolson}, TypeError, r"fb.CrankNicolson\(\)"),
    ],
)
def test_bad_options_name_the_fix(options, error, message):
    with pytest.raises(error, match=message):
        fb.solve(standard_test(), **options)


def test_a_prior_is_not_a_problem():
    with pytest.raises(TypeError, match="problem must be"):
        fb.solve(fb.Normal(0, 1))


def test_the_tightest_tolerance_may_be_rounded():
    assert fb.solve(standard_test(), tol=np.float32(1e-6)).risk == pytest.approx(STANDARD_RISK, rel=1e-6)


def test_every_public_name_resolves():
    assert all(getattr(fb, name).__name__.endswith(name) for name in dir(fb))
    assert not hasattr(fb, "solver")


def test_solving_imports_no_slow_library():
    script = (
        "import sys, freeboundary as fb; fb.solve(fb.SequentialTest(fb.Normal(0, 1), 1)); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"scipy.stats", "matplotlib", "pandas", "joblib", "tqdm"} & set(loaded.stdout.split())

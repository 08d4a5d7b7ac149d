import numpy as np
import pytest
from scipy import optimize, sparse

import freeboundary as fb

METHODS = [fb.PSOR(), fb.PSOR(predictor=False), fb.PolicyIteration(), fb.Penalty()]


def laplacian(n):
    return sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n))


def planted(rng, n):
    """A problem and its answer. The matrix has couplings of any sign and columns of any scale."""
    below, above = rng.normal(size=(2, n - 1))
    diagonal = np.append(0, abs(below)) + np.append(abs(above), 0) + rng.uniform(0.01, 1, n)
    matrix = (np.diag(below, -1) + np.diag(diagonal) + np.diag(above, 1)) * np.exp(rng.normal(size=n))
    x, side = rng.normal(size=n), rng.integers(-1, 2, n)
    return matrix, matrix @ x + side * rng.random(n), x - (side > -1), x + (side < 1), x


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [1, 2, 3, 10, 200])
def test_finds_a_planted_solution(method, n):
    for seed in range(20):
        *problem, x = planted(np.random.default_rng(seed), n)
        solution = fb.solve_lcp(*problem, method=method)
        assert solution.x == pytest.approx(x, abs=1e-8)
        assert solution.residual < 1e-9


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("lower", "upper"), [(-0.5, None), (None, 0.5), (-0.5, 0.5), (None, None)])
def test_minimises_a_quadratic_within_bounds(method, lower, upper):
    matrix, rhs = laplacian(60), 0.05 * np.sin(np.arange(60) / 6)
    root = np.linalg.cholesky(matrix.toarray())
    bounds = (lower or -np.inf, upper or np.inf)
    right = optimize.lsq_linear(root.T, np.linalg.solve(root, rhs), bounds, method="bvls", tol=1e-14).x
    assert fb.solve_lcp(matrix, rhs, lower, upper, method=method).x == pytest.approx(right, abs=1e-8)


def test_a_string_over_an_obstacle_takes_few_sweeps_however_fine():
    x = np.linspace(-1, 1, 100_001)[1:-1]
    solution = fb.solve_lcp(laplacian(x.size), 0, lower=0.5 - x**2)
    touching = x[solution.x == 0.5 - x**2]
    assert touching[[0, -1]] == pytest.approx(np.array([-1, 1]) * (1 - 0.5**0.5), abs=1e-4)
    assert solution.sweeps < 20


@pytest.mark.parametrize("method", METHODS)
def test_a_warm_start_saves_sweeps_and_is_left_alone(method):
    problem = laplacian(300), 0, 0.5 - np.linspace(-1, 1, 300) ** 2
    cold = fb.solve_lcp(*problem, method=method)
    guess = cold.x.copy()
    assert fb.solve_lcp(*problem, x0=guess, method=method).sweeps < cold.sweeps
    assert (guess == cold.x).all()


@pytest.mark.parametrize("convert", [sparse.csr_matrix, sparse.coo_array, sparse.lil_array, np.array, list])
def test_takes_a_matrix_in_any_form(convert):
    assert fb.solve_lcp(convert([[2, -1], [-1, 2]]), [1, -4], lower=0).x == pytest.approx([0.5, 0])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"matrix": np.eye(3) + 0.1}, r"tridiagonal.*\(0, 2\)"),
        ({"matrix": np.ones((3, 2))}, "square"),
        ({"matrix": -laplacian(3)}, "positive diagonal"),
        ({"matrix": [[1, 2, 0], [2, 1, 0], [0, 0, 1]]}, "rows 0 to 1"),
        ({"matrix": [[1, -1, 0], [-1, 2, -1], [0, -1, 1]]}, "singular"),
        ({"matrix": laplacian(3) * np.nan}, "matrix has the value nan"),
        ({"rhs": [1, 2]}, "rhs must be a number or have 3"),
        ({"lower": [0, 2, 0], "upper": 1}, "index 1"),
        ({"x0": [0, np.inf, 0]}, "x0"),
    ],
)
def test_says_what_it_cannot_solve(changes, message):
    with pytest.raises(ValueError, match=message):
        fb.solve_lcp(**{"matrix": laplacian(3), "rhs": 1} | changes)


def test_projection_clamps_the_unbounded_solution():
    solution = fb.solve_lcp([[2, -1], [-1, 2]], [4, -5], lower=0, method=fb.Projection())
    assert solution.x == pytest.approx([1, 0])
    assert solution.residual == pytest.approx(1)


def test_a_function_is_given_the_problem_as_it_stands():
    def direct(matrix, rhs, lower, upper, x0):
        return np.linalg.solve(matrix.toarray(), rhs)

    assert fb.solve_lcp([[2, -1], [-1, 4]], [1, 3], method=direct).x == pytest.approx([1, 1])

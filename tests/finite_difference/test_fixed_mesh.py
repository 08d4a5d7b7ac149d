import dataclasses
import math
import pickle

import numpy as np
import pytest
from scipy import stats

import freeboundary as fb
from tests.references import standard_test


def textbook(n, cost=0.05):
    """The standard test's values by Crank-Nicolson after two implicit steps, with dense policy iteration."""
    pi, identity = np.linspace(0, 1, n + 1), np.eye(n + 1)
    second = n**2 * (np.eye(n + 1, k=-1) - 2 * identity + np.eye(n + 1, k=1))
    operator = stats.norm.pdf(stats.norm.ppf(pi))[:, None] ** 2 / 2 * second
    rows = [loss := np.minimum(pi, 1 - pi)]
    for k in reversed(range(n)):
        implicit = 1 if k >= n - 2 else 0.5
        matrix = identity - implicit * operator / (n + k)
        rhs = rows[-1] + (1 - implicit) * operator @ rows[-1] / (n + k + 1) + cost / n
        stop, last = np.zeros(n + 1, bool), None
        while not np.array_equal(stop, last):
            value = np.linalg.solve(np.where(stop[:, None], identity, matrix), np.where(stop, loss, rhs))
            stop, last = value - loss > matrix @ value - rhs, stop
        rows.append(value)
    return np.array(rows[::-1])


@pytest.mark.parametrize("n", [10, 60])
def test_the_textbook_method_is_reproduced_at_every_node(n):
    method = fb.CrankNicolson(n, n, grading=1, mesh="uniform", rannacher=2, lcp=fb.PSOR(predictor=False))
    solution, right = fb.solve(standard_test(), method), textbook(n)
    t, pi, value, contact = solution.grid
    np.testing.assert_allclose([t, pi], [np.linspace(0, 1, n + 1)] * 2, atol=1e-15)
    np.testing.assert_allclose(value, right, atol=1e-10)
    np.testing.assert_array_equal(contact, right > np.minimum(pi, 1 - pi) - 1e-13)
    assert solution.risk == pytest.approx(right[0, n // 2], abs=1e-10)


@pytest.mark.parametrize(
    "changes",
    [
        {"prior": fb.Normal(0.3, 2), "false_positive_loss": 3},
        {"prior": fb.Discrete([-1, 0.5, 2])},
        {"prior": stats.laplace(0.1, 0.5)},
        {"loss": "linear"},
        {"horizon": math.inf},
    ],
)
def test_any_test_is_solved_and_its_estimate_is_honest(changes):
    test = standard_test(**changes)
    fixed, right = fb.solve(test, fb.CrankNicolson(800, mesh="uniform")), fb.solve(test, tol=1e-6)
    assert abs(fixed.risk / right.risk - 1) <= fixed.error.value < 1e-4
    np.testing.assert_allclose(fixed.boundaries(0.5), right.boundaries(0.5), atol=1e-4)
    for derivative in range(3):
        pi = np.mean(right.boundaries(0.5)) + np.array([-0.031, 0.052])
        np.testing.assert_allclose(
            fixed.value(0.5, pi, derivative), right.value(0.5, pi, derivative), atol=1e-3
        )


@pytest.mark.parametrize("scheme", [fb.CrankNicolson, fb.Implicit, fb.TRBDF2])
def test_leaving_out_the_stopping_region_changes_nothing(scheme):
    """A function is given every row, where a compiled solver gets only those near the waiting interval."""
    test = standard_test(cost=0.01, false_negative_loss=2)
    narrowed, whole = (
        fb.solve(test, scheme(300, 12, mesh="uniform", lcp=lcp)).grid
        for lcp in (fb.PSOR(), lambda *problem: fb.solve_lcp(*problem[:4]).x)
    )
    np.testing.assert_allclose(narrowed.value, whole.value, atol=1e-12)


def test_boundaries_between_nodes_beat_the_last_contact_node():
    grid = fb.solve(standard_test(), fb.CrankNicolson(200, mesh="uniform")).grid
    early = grid.t < 0.9
    right = fb.solve(standard_test(), tol=1e-6).boundaries(grid.t[early])
    node, between = (np.array(grid.boundaries(where))[:, early] for where in ("node", "between"))
    assert np.isin(node, grid.x).all()
    assert 5 * np.abs(between - right).max() < np.abs(node - right).max() < 1 / 200


def test_a_fitted_test_has_a_grid_with_nodes_on_its_boundaries():
    solution = fb.solve(standard_test(), fb.CrankNicolson(40, 30))
    grid = solution.grid
    np.testing.assert_allclose(np.array(grid.boundaries("node"))[:, 0], solution.boundaries(0), atol=1e-4)
    np.testing.assert_allclose(grid.value[0], solution.value(0, grid.x[0]), atol=1e-7)
    assert (grid.t.size, grid.contact[-1].all()) == (31, True)


def test_own_nodes_are_used_as_given_and_the_solution_pickles():
    nodes, put = np.append(0, 100 * np.exp(np.linspace(-1, 1, 201))), fb.gallery.american_put()
    solution = pickle.loads(pickle.dumps(fb.solve(standard_test(), fb.TRBDF2(n_time=9, mesh=nodes / 300))))
    np.testing.assert_array_equal(solution.grid.x, nodes / 300)
    solution = fb.solve(put, fb.TRBDF2(n_time=50, grading=2, mesh=nodes))
    np.testing.assert_allclose(solution.grid.t, 1 - np.linspace(1, 0, 51) ** 2, atol=1e-15)
    np.testing.assert_allclose(solution.value(0, nodes), solution.grid.value[0], rtol=1e-13)
    error = abs(solution.value(0, 100) / fb.solve(put, tol=1e-6).value(0, 100) - 1)
    assert error <= solution.error.value < 1e-3


@pytest.mark.parametrize(
    "changes",
    [
        {"exercise": [0.25, 0.5, 0.75]},
        {"exercise": []},
        {"exercise": [(0.2, 0.6)]},
        {"jumps": {0.5: lambda x: np.maximum(x - 3, 0)}},
        {"opponent": lambda t, x: np.maximum(100 - x, 0) + 4, "start": 95},
        {"volatility": lambda t, x: x * np.where(t < 0.4, 0.1, 0.3)},
        {"domain": (80, 130)},
        {"domain": (90, 120), "reflect": "both"},
        {"horizon": math.inf},
        {"minimize": True, "running": -3},
    ],
    ids=lambda changes: "-".join(changes),
)
def test_dates_ends_and_opponents_agree_with_the_fitted_mesh(changes):
    check = fb.cross_validate(dataclasses.replace(fb.gallery.american_put(), **changes), 1e-5)
    assert check.agree
    assert check.value_gap < 1e-3


@pytest.mark.parametrize(
    ("problem", "settings", "message"),
    [
        (fb.gallery.american_put(), {"mesh": [10, 20, 30], "n_time": 9}, "does not hold the start"),
        (fb.gallery.american_put(), {"mesh": [-10, 20, 300], "n_time": 9}, "within domain"),
        (standard_test(), {"mesh": [0, 0.1, 0.2], "n_time": 9}, "does not hold the start"),
        (standard_test(), {"mesh": [0, 0.5, 2], "n_time": 9}, r"within \[0, 1\]"),
        (standard_test(), {"mesh": [0, 0.6, 0.5, 1], "n_time": 9}, "0.5 follows 0.6"),
        (standard_test(), {"mesh": [0, 0.5, 1], "n_space": 9}, "mesh has 2 cells"),
        (standard_test(), {"mesh": [0, 0.5, 1]}, "give it n_time"),
        (standard_test(), {"mesh": "uniform"}, "give it n_space and n_time"),
        (standard_test(), {"mesh": "even"}, "mesh must be 'fitted'"),
    ],
)
def test_a_mesh_that_cannot_work_is_refused(problem, settings, message):
    with pytest.raises(ValueError, match=message):
        fb.solve(problem, fb.CrankNicolson(**settings))

import numpy as np
import pytest

import freeboundary as fb
from freeboundary.studies.references import Answer, closed_form, extrapolate
from tests.references import STANDARD_RISK, build_test, load, standard_test


def test_the_standard_test_converges_at_second_order():
    study = fb.convergence(standard_test(), [100, 200, 400, 800])
    assert "IntegralEquation" in study.reference
    np.testing.assert_allclose(study.orders["value"], 2, atol=0.2)
    assert study.orders["boundary"].mean() >= 1.7
    assert abs(study.limit / STANDARD_RISK - 1) < study.errors["value"][-1] / 10
    assert list(study.to_pandas()["n"]) == [100, 200, 400, 800]


@pytest.mark.parametrize("reference", ["extrapolation", STANDARD_RISK])
def test_every_reference_finds_the_true_errors(reference):
    study = fb.convergence(standard_test(), [100, 200, 400], reference=reference)
    assert "extrapolation" in study.reference
    np.testing.assert_allclose(study.errors["value"], np.abs(study.values / STANDARD_RISK - 1), rtol=0.1)


@pytest.mark.parametrize(("refine", "sizes"), [("space", (50, 200)), ("time", (200, 50))])
def test_one_size_can_be_refined_alone(refine, sizes):
    study = fb.convergence(standard_test(), [50, 100, 200], refine=refine)
    assert (study.solutions[0].method.n_space, study.solutions[0].method.n_time) == sizes
    assert "extrapolation" in study.reference


def test_a_stopping_problem_is_measured_against_its_own_limit():
    row = load("american")["put"]
    terms = {name: value for name, value in row["option"].items() if name != "kind"}
    study = fb.convergence(fb.gallery.american_put(**terms))
    assert study.limit == pytest.approx(row["price"], rel=1e-6)
    assert study.orders["value"].mean() == pytest.approx(2, abs=0.2)


def test_the_closed_form_is_walds():
    test = fb.SequentialTest(fb.Discrete([-0.5, 0.5]), 0.05)
    assert closed_form(test).value == pytest.approx(0.2705934199165, rel=1e-11)
    assert fb.convergence(test, [50, 100]).reference == "the closed form"
    row = load("sequential_test")["two-point-cheap"]
    assert closed_form(build_test(row["test"])).value == pytest.approx(row["risk"], rel=1e-9)


def test_extrapolation_finds_the_order_on_uneven_grids():
    sizes = [30, 70, 100]
    limit = extrapolate(sizes, [Answer("", 1 + n**-1.5, np.array([2 - n**-3, np.inf])) for n in sizes])
    assert limit.value == pytest.approx(1, abs=1e-7)
    assert limit.boundaries == pytest.approx([2, np.inf], abs=1e-9)


@pytest.mark.parametrize(
    "options",
    [{"grids": 100}, {"grids": [200, 100]}, {"refine": "all"}, {"reference": "closed_form"}],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))}"):
        fb.convergence(standard_test(), **options)


def test_work_precision_keeps_to_the_tolerances_that_a_method_reaches():
    table = fb.work_precision(standard_test(), tols=[1e-3, 5e-9], repeats=1).table()
    assert list(table["method"]) == ["CrankNicolson", "IntegralEquation", "IntegralEquation"]
    assert np.all(table["boundary_error"] <= table["tol"])


def test_several_methods_share_one_table_and_one_plot():
    both = fb.convergence(standard_test(), [100, 200], [fb.TRBDF2(), fb.Implicit()])
    assert list(both.table()["method"]) == ["TRBDF2"] * 2 + ["Implicit"] * 2
    for label, order in (("TRBDF2", 2), ("Implicit", 1)):
        for name in ("value", "max", "l2", "delta", "gamma"):
            assert both[label].orders[name][0] == pytest.approx(order, abs=0.25)
    assert both.plot(error="gamma").get_legend_handles_labels()[1] == ["TRBDF2", "Implicit"]


def test_an_exact_function_is_the_reference_for_the_value_and_its_derivatives():
    problem = fb.StoppingProblem(lambda t, x: np.cos(x), 1, horizon=1, start=0.3, exercise=[])
    method = fb.TRBDF2(mesh="uniform")
    study = fb.convergence(
        problem, [100, 200], method, reference=lambda t, x: np.exp((t - 1) / 2) * np.cos(x)
    )
    assert study.errors["value"] == pytest.approx(abs(study.values / (np.exp(-0.5) * np.cos(0.3)) - 1))
    for name in ("max", "l2", "delta", "gamma"):
        assert study.orders[name][0] == pytest.approx(2, abs=0.1)


def test_own_nodes_are_refined_in_time_only():
    method = fb.Implicit(mesh=np.linspace(0, 1, 101))
    study = fb.convergence(standard_test(), [200, 400, 800], method, refine="time")
    assert study.orders["value"][-1] == pytest.approx(1, abs=0.1)
    with pytest.raises(ValueError, match="use refine='time'"):
        fb.convergence(standard_test(), [50, 100], method)

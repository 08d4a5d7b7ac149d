import numpy as np
import pytest
from scipy import interpolate, special

from freeboundary.numerics.breaks import find_breaks, named_points

GRIDS = {
    "few": np.linspace(0, 1, 101),
    "many": np.linspace(0, 1, 2**17),
    "graded": np.sinh(np.linspace(0, 4, 700)) / np.sinh(4),
}
BACKGROUNDS = {"flat": lambda x: 0 * x, "curved": lambda x: np.exp(3 * x) + np.sin(40 * x)}
SMOOTH = {
    "constant": lambda x: 3.0,
    "line": lambda x: 365 * x - 30,
    "wave": lambda x: np.sin(900 * x),
    "steep": lambda x: np.tanh(1e5 * (x - 0.3)),
    "rounded corner": lambda x: np.hypot(x - 0.3, 1e-6),
    "bell": lambda x: np.exp(-((60 * (x - 0.5)) ** 2)),
    "wide": lambda x: np.exp(200 * x - 100),
    "root at the end": lambda x: np.sqrt(x) + np.sqrt(1 - x),
    "cancellation": lambda x: (1e8 + x) - 1e8,
    "cancelled tail": lambda x: 1 - special.ndtr(10 * x),
    "cancelled zero": lambda x: 1 - np.cos(x - 0.5),
    "single precision": lambda x: np.cos(5 * x.astype(np.float32)),
    "smooth fit": lambda x: np.maximum(x - 0.3, 0) ** 2,
    "spline": interpolate.CubicSpline(np.linspace(0, 1, 30), np.cos(np.arange(30) ** 2)),
    "infinite": lambda x: np.full(x.shape, -np.inf),
}


@pytest.fixture(params=GRIDS)
def samples(request):
    return GRIDS[request.param]


@pytest.mark.parametrize("name", SMOOTH)
def test_nothing_is_found_in_smooth_functions_or_rounding(name, samples):
    assert find_breaks(SMOOTH[name], samples).at.size == 0


@pytest.mark.parametrize("background", BACKGROUNDS)
@pytest.mark.parametrize("size", [1e-3, 1, 1e4])
def test_jumps_and_corners_in_the_same_and_in_adjacent_cells(background, size, samples):
    cell = samples[51] - samples[50]
    at = np.append(samples[50] + cell * np.array([0, 0.4, 1.3, 2.5, 3.2]), [0.777, 1 - 1e-3])
    jumps = np.array([False, True, False, False, True, False, True])

    def f(x):
        beyond = x[:, None] - at
        return BACKGROUNDS[background](x) + size * np.where(jumps, beyond > 0, abs(beyond)).sum(axis=1)

    found = find_breaks(f, samples)
    np.testing.assert_array_equal(found.jumps, jumps)
    np.testing.assert_allclose(found.at[jumps], at[jumps], rtol=1e-15)
    np.testing.assert_allclose(found.at, at, atol=1e-13 / min(size, 1), rtol=0)


@pytest.mark.parametrize("count", [200, 201, 2**17])
@pytest.mark.parametrize(
    ("f", "ends", "strike"),
    [
        (lambda x: np.maximum(100 - x, 0), (0, 400), 100),
        (lambda x: np.maximum(np.exp(x) - 100, 0), (-50, 50), np.log(100)),
        (lambda x: np.maximum(1 - np.exp(x), 0), (-1, 1), 0),
        (lambda x: np.sqrt(abs(x - 0.3)), (0, 1), 0.3),
    ],
)
def test_a_strike_is_placed_to_rounding(f, ends, strike, count):
    found = find_breaks(f, np.linspace(*ends, count))
    assert found.at == pytest.approx([strike], rel=1e-13, abs=1e-15)
    assert not found.jumps.any()


def test_a_corner_shows_through_noise(samples):
    found = find_breaks(lambda x: np.maximum(np.float32(0.3) - x.astype(np.float32), 0), samples[::7])
    assert found.at == pytest.approx([0.3], abs=1e-6)


@pytest.mark.parametrize("jumps", [True, False])
def test_thousands_take_few_calls(jumps):
    rng, calls = np.random.default_rng(1), []
    knots, values = (np.arange(5000) + rng.uniform(0.1, 0.9, 5000)) / 5000, rng.normal(size=5001)

    def f(x):
        calls.append(x.size)
        return np.exp(x) + (values[np.searchsorted(knots, x)] if jumps else np.interp(x, knots, values[1:]))

    found = find_breaks(f, np.linspace(0, 1, 6000))
    np.testing.assert_allclose(found.at, knots, atol=1e-13, rtol=0)
    assert (found.jumps == jumps).all()
    assert len(calls) < 16


def test_several_functions_with_infinities_and_nan(samples):
    def f(x):
        return [
            np.where(x < 0.2, -np.inf, np.where(x < 0.201, np.inf, 1e-9 * abs(x - 0.5))),
            np.sqrt(0.9 - x),
            1e9 * (x > 0.7) + 1 / (x - 0.61),
            abs(x - 0.7),
        ]

    found = find_breaks(f, samples)
    np.testing.assert_allclose(found.at, [0.2, 0.201, 0.5, 0.61, 0.7, 0.9], rtol=1e-14)
    assert found.jumps.tolist() == [True, True, False, True, True, True]


def test_a_jump_at_zero_or_at_an_end():
    found = find_breaks(lambda x: np.sign(x) + (x >= 2), np.linspace(-1, 2, 200))
    assert (found.at.tolist(), found.jumps.all()) == ([0, 2], True)


def test_a_function_that_is_nowhere_smooth_is_refused():
    rng = np.random.default_rng(1)
    with pytest.raises(ValueError, match=r"^drift is too rough"):
        find_breaks(lambda x: rng.random(x.size), GRIDS["few"], name="drift")


DATES = np.array([0.25, 0.5, 0.75])


@pytest.mark.parametrize(
    "f",
    [
        lambda t: np.isin(t, DATES),
        lambda t: np.isin(np.round(t, 12), test_elements=list(DATES)),
        lambda t: np.isclose(DATES, t[:, None]).any(axis=1),
        lambda t: (abs(np.subtract.outer(365 * t, 365 * DATES)) < 1e-9).any(axis=-1),
        lambda t: sum((1 - t) / 2 == date / 2 for date in DATES),
        lambda t: np.interp(-t, -DATES[::-1], DATES),
        lambda t: np.searchsorted(DATES, t) + np.digitize(t + 1, DATES + 1),
        lambda t: np.clip(t, 0.25, 0.5) + np.maximum(t, 1.5 - t),
        lambda t: t % 0.25 == 0,
        lambda t: np.floor(4 * t),
    ],
)
def test_named_points(f):
    np.testing.assert_allclose(named_points(f, 0.1, 0.9), DATES, rtol=1e-15)


def test_a_function_that_fails_gives_what_it_had_named():
    assert named_points(lambda t: 1 if t < 0.3 else 2, 0, np.inf).tolist() == [0.3]


def test_suspects_reveal_instants_and_short_windows():
    def f(t):
        return np.exp(t) + np.isin(t, [0.123, 1]) + ((t > 0.4567) & (t < 0.4567001)) + (t < 7)

    found = find_breaks(f, GRIDS["few"], named_points(f, 0, 1))
    assert (found.at.tolist(), found.jumps.all()) == ([0.123, 0.4567, 0.4567001, 1], True)

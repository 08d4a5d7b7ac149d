import numpy as np
import pytest
from scipy import integrate

from freeboundary import brownian


def test_known_values():
    assert brownian.crossing_probability(2, 1, drift=1) == pytest.approx(0.2324, abs=5e-5)
    assert brownian.crossing_probability(-2, 1, drift=-1) == pytest.approx(0.2324, abs=5e-5)
    assert brownian.maximum_mean(3) == pytest.approx(np.sqrt(6 / np.pi))


@pytest.mark.parametrize("drift", [-1.5, 0, 1e-9, 2])
def test_the_laws_agree_with_each_other(drift):
    motion = {"horizon": 2, "drift": drift, "noise": 1.5}

    def over(law, low, high):
        return integrate.quad(lambda x: law(x, **motion), low, high)[0]

    def joint(end, **motion):
        return brownian.joint_density(1, end, **motion)

    assert over(joint, -30, 1) == pytest.approx(brownian.maximum_density(1, **motion))
    assert over(brownian.maximum_density, 0, 1) == pytest.approx(brownian.maximum_cdf(1, **motion))
    assert over(brownian.crossing_probability, 0, 30) == pytest.approx(brownian.maximum_mean(**motion))


def test_nothing_overflows():
    assert brownian.crossing_probability(1000, 1, drift=1000) == pytest.approx(0.5 + 1 / (2000 * 2.5066283))
    assert brownian.crossing_probability(3, 1e6, drift=-50) == pytest.approx(np.exp(-300), rel=1e-12, abs=0)
    assert brownian.joint_density(1, 1e4, 1) == brownian.maximum_cdf(-1, 1) == 0


def test_a_horizon_must_be_positive():
    with pytest.raises(ValueError, match="horizon"):
        brownian.maximum_mean([1, 0])

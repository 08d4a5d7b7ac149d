import pytest
from scipy import stats

import freeboundary as fb
from freeboundary.cli.priors import parse_prior

SPIKE_AND_SLAB = fb.Mixture([fb.Discrete([0.1]), fb.Normal(0, 1)], [0.3, 0.7])


def fingerprint(prior):
    return fb.SequentialTest(prior, 1).posterior([0.5, 2], [-1, 0.3])


@pytest.mark.parametrize(
    ("text", "prior"),
    [
        ("normal:-0.2,1", fb.Normal(-0.2, 1)),
        ("Normal(−2e-1, +1)", fb.Normal(-0.2, 1)),
        ("normal: sd = 2, mean=1", fb.Normal(1, 2)),
        ("discrete:-1,0.5", fb.Discrete([-1, 0.5])),
        ("discrete:[-1, 0.5]:[3, 7]", fb.Discrete([-1, 0.5], [3, 7])),
        ("laplace:0.1,0.5", stats.laplace(0.1, 0.5)),
        ("t:df=3,scale=0.5", stats.t(3, scale=0.5)),
        ("logistic", stats.logistic()),
        ("0.3*discrete:0.1+0.7*normal:0,1", SPIKE_AND_SLAB),
        ("3e+1 * discrete:1e-1 + 7e+1 * normal(0, 1e+0)", SPIKE_AND_SLAB),
    ],
)
def test_spellings(text, prior):
    assert fingerprint(parse_prior(text)) == pytest.approx(fingerprint(prior))


def test_draws_come_from_a_file(tmp_path):
    path = tmp_path / "my draws.csv"
    path.write_bytes(b"\xef\xbb\xbf-1\r\n0.5\r\n2\r\n")
    assert list(parse_prior(f"draws:{path}").points) == [-1, 0.5, 2]

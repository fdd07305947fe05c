import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.optimize import minimize

import dementia_nb as dnb

QUADRATIC = "time + I(time**2)"


def growth(seed, people=25, spread=(2.0, 0.2, 0.0), noise=1.0):
    generator = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), generator.integers(2, 8, people))
    time = generator.uniform(0, 10, len(person))
    effects = generator.normal([5, 0.3, 0], spread, (people, 3))[person]
    y = (effects * np.vander(time, 3, increasing=True)).sum(axis=1)
    return pd.DataFrame({"id": person, "time": time, "y": generator.normal(y, noise)})


def dense_restricted_loglik(frame, covariance, variance):
    x = np.vander(frame["time"], len(covariance), increasing=True)
    blocks = (x[rows] @ covariance @ x[rows].T for rows in frame.groupby("id").indices.values())
    precision = np.linalg.inv(block_diag(*blocks) + variance * np.eye(len(x)))
    information = x.T @ precision @ x
    residual = frame["y"] - x @ np.linalg.solve(information, x.T @ precision @ frame["y"])
    determinants = np.linalg.slogdet(information)[1] - np.linalg.slogdet(precision)[1]
    constant = (len(x) - x.shape[1]) * np.log(2 * np.pi)
    return -(determinants + residual @ precision @ residual + constant) / 2


@pytest.mark.parametrize("spread", [(2, 0.3, 0), (2, 0, 0), (0, 0, 0), (0, 0.3, 0), (300, 30, 0)])
def test_no_optimiser_improves_on_the_fit(spread):
    frame = growth(1, people=15, spread=spread)
    fit = dnb.fit_mixed("y ~ time", frame, "~ time", subject="id")
    covariance = fit.covariance.to_numpy()
    assert dense_restricted_loglik(frame, covariance, fit.residual_variance) == pytest.approx(
        fit.loglik
    )

    def loss(x):
        root = np.array([[x[0], 0], [x[1], x[2]]])
        return -dense_restricted_loglik(frame, root @ root.T, np.exp(x[3]))

    nudged = np.linalg.cholesky(covariance + 0.01 * np.eye(2))[np.tril_indices(2)]
    assert -minimize(loss, [*nudged, 0]).fun < fit.loglik + 1e-5


@given(st.integers(0, 10_000), st.sampled_from([1e-3, 12, 365.25, 3e7]), st.floats(-100, 2000))
def test_units_and_row_order_do_not_matter(seed, unit, origin):
    frame = growth(seed)
    other = frame.assign(time=(frame["time"] + origin) * unit, y=1e4 - 50 * frame["y"])
    first, second = (
        dnb.fit_mixed(f"y ~ {QUADRATIC}", rows, f"~ {QUADRATIC}", subject="id", reml=False)
        for rows in (frame, other.sample(frac=1, random_state=0))
    )
    assert second.loglik + len(frame) * np.log(50) == pytest.approx(first.loglik, abs=1e-5)


@given(st.integers(0, 10_000), st.sampled_from([0, 0.1, 2, 100]), st.sampled_from([0, 0.3]))
def test_more_random_terms_never_fit_worse(seed, level, slope):
    frame = growth(seed, spread=(level, slope, 0))
    fits = [
        dnb.fit_mixed(f"y ~ {QUADRATIC}", frame, f"~ {random}", subject="id").loglik
        for random in ("1", "time", QUADRATIC)
    ]
    assert np.diff(fits).min() > -1e-6


def test_incomplete_rows_are_counted_and_odd_names_work():
    frame = growth(0).rename(columns={"y": "my score", "id": "a|b"})
    frame["site"] = pd.Categorical(np.where(frame["a|b"] % 2, "x", "y"), ["x", "y", "unused"])
    frame["time"] = frame["time"].astype("Float64").mask(frame.index < 3)
    before = frame.copy()
    fit = dnb.fit_mixed("`my score` ~ np.sqrt(time) + C(site)", frame, subject="a|b")
    assert fit.flow.table()["rows dropped"].sum() == 3 and len(fit.coefficients) == 3
    assert frame.equals(before)


@pytest.mark.parametrize(
    ("formula", "random", "message"),
    [
        ("y ~ tiem", "~ 1", "Did you mean 'time'"),
        ("y ~ time + (1 | id)", "~ 1", "without `|`"),
        ("y ~ I(time^2)", "~ 1", r"I\(time\*\*2\)"),
        ("y ~ time +", "~ 1", "Cannot read"),
        ("time", "~ 1", "needs a response"),
        ("y ~ time", "~ 0", "no terms"),
        ("word ~ time", "~ 1", "one column of numbers"),
        ("y ~ np.log(time - 5)", "~ 1", "infinite or undefined"),
        ("y ~ time + one", "~ 1", "'one' is collinear with 'Intercept'"),
        ("y ~ time", "~ time + I(2 * time)", "collinear with 'time'"),
        ("one ~ time", "~ 1", "constant"),
        ("level ~ time", "~ 1", "no residual variance"),
    ],
)
def test_refusals(formula, random, message):
    frame = growth(0).assign(
        one=1.0, level=lambda x: x["id"] % 7, word=lambda x: "w" + x["id"].astype(str)
    )
    with pytest.raises(dnb.InputError, match=message):
        dnb.fit_mixed(formula, frame, random, subject="id")

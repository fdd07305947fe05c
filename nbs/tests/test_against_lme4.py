"""Our fits and posteriors equal lme4's on a simulated cohort. See reference/README.md."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dementia_nb as dnb

REFERENCE = Path(__file__).parent / "reference"
# lme4 had time and age in decades, which multiplies each coefficient by a power of ten.
POWERS_OF_TEN = np.array([0, 1, 2, 1, 0, 1])


def lme4(answer):
    return pd.read_csv(REFERENCE / f"simulated_lme4_{answer}.csv")


@pytest.fixture(scope="module")
def cohort():
    outcome = {"case": "case", "diagnosis_age": "diagnosis_age"}
    return dnb.read_visits(
        REFERENCE / "simulated_cohort.csv", "subject", "age", "errors", **outcome
    )


@pytest.mark.parametrize("group", ["female", "male"])
def test_the_full_fit_is_lme4s(cohort, group):
    ours, theirs = dnb.screen(cohort).fits[group], lme4("fits").set_index("group").loc[group]
    change_of_units = POWERS_OF_TEN.sum() * np.log(10)
    assert ours.loglik + change_of_units == pytest.approx(theirs["loglik"], abs=1e-5)
    assert ours.residual_variance == pytest.approx(theirs["residual_variance"], rel=1e-5)
    in_decades = ours.table()[["estimate", "standard error"]].mul(10.0**POWERS_OF_TEN, axis=0)
    expected = lme4("coefficients").set_index("group").loc[group, ["estimate", "standard_error"]]
    assert in_decades.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-5)


@pytest.mark.parametrize(("options", "limit"), [({}, 1e-3), ({"tolerance": 0}, 1e-4)])
def test_the_leave_one_out_posteriors_are_lme4s(cohort, options, limit):
    ours, theirs = dnb.screen(cohort, **options).posteriors, lme4("posteriors")
    assert ours["subject"].astype(int).tolist() == theirs["person"].tolist()
    assert ours["visit"].tolist() == theirs["visit"].tolist()
    assert (ours["probability"] - theirs["probability"]).abs().max() < limit

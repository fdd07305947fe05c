"""The paper's rule finds nothing in noise, and discloses no small group."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from claims import rule
from claims.cohorts import cohort
from claims.trials import count_outcomes

import dementia_nb as dnb
from dementia_nb.screening.sentences import rule_finding, sex_finding


def test_few_false_claims_and_some_power():
    counts = count_outcomes(rule.trial, [600], range(0, 30, 3)).groupby("measure").sum()
    rates = counts["times"] / counts["runs"]
    assert rates["false claim"] <= 0.1 and rates["power"] >= 0.5
    assert rates.filter(like="coverage").min() >= 0.9


def test_neither_sex_nor_number_of_visits_passes_for_signal():
    visits = cohort(6000, 0)
    men = visits.people["sex"] == "male"
    rare = men & (visits.people["case"] == 1) & (visits.people.index % 3 > 0)
    visits = visits.keep_people(~rare, "Men are seldom cases")
    is_man = (visits.people["sex"] == "male").to_numpy()[visits.person, None]
    visits = replace(visits, scores=visits.scores + 5 * is_man)
    for by in ("sex", None):
        assert dnb.screen(visits, by).auc()["AUC"].iloc[-1] == pytest.approx(0.5, abs=0.025)


def test_noise_on_paquids_schedule(outside_file):
    outside_file("paquid.rda")
    paquid, claims = dnb.load_paquid(), 0
    for seed in range(12):
        noise = np.random.default_rng(seed).normal(size=paquid.scores.shape)
        result = dnb.screen(replace(paquid, scores=paquid.scores * 0 + noise))
        claims += "not clearly different" not in rule_finding(result, 0.5)
    assert claims <= 1
    assert "is better than chance" in rule_finding(dnb.screen(paquid), 0.5)


def few_cases(women, men):
    visits = dnb.simulate_visits(seed=2)
    people = visits.people
    rank = people.groupby(["sex", "case"]).cumcount()
    allowed = np.where(people["case"] == 1, np.where(people["sex"] == "female", women, men), 12)
    return dnb.screen(visits.keep_people(rank < allowed, "Enough"), by=None)


def test_four_cases_are_too_few():
    result = few_cases(women=2, men=2)
    assert result.auc()[["AUC", "low", "high"]].isna().all(axis=None)
    assert "too few" in rule_finding(result, 0.5) and "too few" in sex_finding(result)
    assert result.coefficients()["estimate"].isna().all()
    assert (result.cohort()["all, cases"][1:] == "withheld").all()


def test_one_womans_ages_cannot_be_recovered_from_table_1():
    table = few_cases(women=1, men=8).cohort()[1:]
    assert (table[["female, cases", "male, cases"]] == "withheld").all(axis=None)
    assert not (table[["all, cases", "male, controls"]] == "withheld").any(axis=None)


def test_the_auc_repeats_and_follows_the_options():
    visits = dnb.simulate_visits(120, seed=4)
    pd.testing.assert_frame_equal(dnb.screen(visits).auc(), dnb.screen(visits, prior=0.1).auc())
    assert dnb.screen(visits, eliminate=True).auc()["AUC"].notna().all()

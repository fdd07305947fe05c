import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dementia_nb as dnb
from dementia_nb.cohorts.simulation.battery import simulate_coded

options = st.fixed_dictionaries(
    {
        "people": st.integers(4, 300),
        "subtypes": st.integers(0, 6),
        "separation": st.floats(0, 10),
        "seed": st.integers(0, 1000),
    }
)


@given(options)
def test_scores_keep_their_ranges_and_the_tests_rules(options):
    battery = dnb.simulate_battery(**options)
    scores = battery.scores
    assert scores.shape == (options["people"], 68)
    assert ((scores >= 0) & (scores <= battery.dictionary["max"]) & (scores % 1 == 0)).all(
        axis=None
    )
    assert battery.impaired.sum() == options["people"] // 2
    for rule in (
        "UDSVERTN == UDSVERFC + UDSVERLC",
        "UDSVERTE == UDSVERFN + UDSVERLR",
        "UDSVERTI == UDSVERNF + UDSVERLN",
        "MINTTOTS == MINTTOTW + MINTSCNC",
        "MINTSCNC <= MINTSCNG <= 32 - MINTTOTW",
        "MINTPCNC <= MINTPCNG <= 32 - MINTTOTS",
        "MOCARECN + MOCARECC + MOCARECR <= 5",
    ):
        assert scores.eval(rule).all(), rule


def test_every_gap_is_one_of_the_variables_own_codes():
    options = {"versions": True, "missing_codes": True}
    coded, battery = simulate_coded(3000, **options)[1], dnb.simulate_battery(3000, **options)
    for name, codes in battery.dictionary["missing_codes"].items():
        is_code = coded[name].isin([int(code) for code in codes.split("|")])
        assert (is_code == battery.scores[name].isna()).all()


def test_the_seed_fixes_the_people():
    first, again, other = (dnb.simulate_battery(50, seed=seed).scores for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


def test_scores_worsen_with_age_and_impairment_and_improve_with_education():
    battery = dnb.simulate_battery(6000)
    people = battery.people.assign(impaired=battery.impaired, female=battery.people.sex == "female")
    traits = people[["age", "impaired", "education"]]
    assert np.sign(traits.corrwith(battery.scores["ANIMALS"])).tolist() == [-1, -1, 1]
    assert np.sign(traits.corrwith(battery.scores["TRAILB"])).tolist() == [1, 1, -1]
    assert people["female"].corr(battery.scores["MEMUNITS"]) > 0.05


def test_subtypes_hold_both_groups_alike():
    battery = dnb.simulate_battery(600, subtypes=3)
    assert (pd.crosstab(battery.truth["subtype"], battery.impaired) == 100).all(axis=None)


@pytest.mark.parametrize(
    "bad", [{"people": 0}, {"people": 10**9}, {"subtypes": 7}, {"separation": -1}, {"seed": 0.5}]
)
def test_bad_options_are_refused(bad):
    with pytest.raises(dnb.InputError, match=next(iter(bad))):
        dnb.simulate_battery(**bad)

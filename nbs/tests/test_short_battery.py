from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

import dementia_nb as dnb
from dementia_nb.common.theme import render
from dementia_nb.follow_up.durations import battery_durations

FEATURES = ["LOGIMEM", "MEMUNITS", "ANIMALS", "TRAILB", "WAIS", "BOSTON"]


@pytest.fixture(scope="module")
def battery():
    return dnb.simulate_battery(400, subtypes=2).keep_features(FEATURES)


@settings(max_examples=15)
@given(
    st.lists(st.floats(0.1, 20), min_size=6, max_size=6),
    st.lists(st.none() | st.sampled_from(FEATURES), min_size=6, max_size=6),
    st.floats(0, 1),
)
def test_choices_fit_the_budget_and_bring_what_they_require(battery, minutes, requires, share):
    dictionary = pd.DataFrame({"minutes": minutes, "requires": requires}, FEATURES)
    described = replace(battery, dictionary=dictionary)
    budget = battery_durations(described).shortest() + share * sum(minutes)
    short = dnb.shorten_battery(described, battery.truth["subtype"], budget=budget)
    for tests in short.tests.values():
        assert dictionary["minutes"][tests].sum() <= budget + 1e-6
        assert set(dictionary["requires"][tests].dropna()) <= set(tests)
    lines = short.curves.dropna(subset="budget")
    assert (lines["minutes"] <= lines["budget"] + 1e-6).all()


def test_many_useless_tests_score_a_half_on_held_out_people():
    rng, aucs = np.random.default_rng(0), []
    for _ in range(8):
        noise = pd.DataFrame(rng.normal(size=(100, 25))).add_prefix("test")
        battery = replace(dnb.simulate_battery(100), scores=noise, dictionary=None)
        aucs.append(dnb.shorten_battery(battery, minutes=dict.fromkeys(noise, 1)).table["AUC"][0])
    assert abs(np.mean(aucs) - 0.5) < 0.06


def test_the_users_minutes_change_the_choice(battery):
    assert "Logical Memory" in dnb.shorten_battery(battery, budget=14).recommend()
    slow = dnb.shorten_battery(battery, budget=14, minutes={"Logical Memory": 30})
    assert "Logical Memory" not in slow.recommend()


def test_the_order_of_the_rows_and_the_unit_of_a_score_change_nothing(battery):
    labels = battery.truth["subtype"].to_numpy()
    scores = battery.scores[::-1].assign(TRAILB=lambda frame: frame["TRAILB"] / 60)
    turned = replace(battery, scores=scores, impaired=battery.impaired[::-1])
    pd.testing.assert_frame_equal(
        dnb.shorten_battery(battery, labels).table, dnb.shorten_battery(turned, labels[::-1]).table
    )


def test_a_cluster_of_one_group_gets_everyones_tests(battery):
    labels = np.where(battery.impaired & (np.arange(400) < 60), 3, battery.truth["subtype"])
    short = dnb.shorten_battery(battery, labels)
    assert short.recommend(3) == short.recommend() and "C3" in short.notes[0]


def test_gaps_and_constant_scores_are_borne():
    battery = dnb.simulate_battery(200, versions=True, missing_codes=True)
    flat = replace(battery, scores=battery.scores.assign(WAIS=3.0, BOSTON=np.nan))
    assert dnb.shorten_battery(flat).curves["AUC"].between(0.4, 1).all()


def test_the_plot_draws_on_the_readers_figure(battery):
    short, figure = dnb.shorten_battery(battery, battery.truth["subtype"]), Figure()
    assert dnb.plot_short_battery(short, figure=figure) is figure
    assert [axes.get_title() for axes in figure.axes] == ["everyone", "C1", "C2"]
    assert render(figure)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 1}, "shortest test takes 3"),
        ({"budget": "long"}, "`budget` must be a number"),
        ({"minutes": {"Trail Making": 0}}, "above 0"),
        ({"minutes": [5]}, "must map tests"),
        ({"labels": [1, 2]}, "each of the 400 people"),
    ],
)
def test_bad_options_are_refused(battery, options, message):
    with pytest.raises(dnb.InputError, match=message):
        dnb.shorten_battery(battery, **options)


def test_nhanes_recall_comes_after_its_learning_trials(outside_file):
    outside_file("CFQ_G.xpt")
    tests = dnb.shorten_battery(dnb.load_nhanes(), budget=10).recommend()
    assert tests.index("CERAD Learning") < tests.index("CERAD Delayed Recall")


def test_washington_universitys_exact_composites_are_not_tests(outside_file):
    path = outside_file("washu_adrc_al.csv")
    battery = dnb.read_battery(path, label="group", impaired=["D0"], normal=["D-"])
    durations = battery_durations(battery, dict.fromkeys(battery.scores, 5))
    assert set(battery.scores) - set(durations.minutes) == {"ktemp", "kfront"}

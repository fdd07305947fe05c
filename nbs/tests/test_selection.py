"""Forward selection against scikit-learn, planted truth, noise and awkward batteries."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn import config_context
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.tree import DecisionTreeClassifier

import dementia_nb as dnb
from dementia_nb.cohorts.provenance import Flow
from dementia_nb.common.theme import render
from dementia_nb.selection import ensemble
from dementia_nb.selection.union import plot_search, plot_validation

EXACT = ["LDA", "QDA", "NB"]


def battery_of(scores, impaired):
    scores = pd.DataFrame(scores, dtype=float).rename(columns=str)
    people = pd.DataFrame({"subject": scores.index})
    flow = Flow.start(len(scores), len(scores))
    return dnb.Battery(scores, np.asarray(impaired), people, people[[]], flow)


def awkward_battery(seed, normal=40, cases=25):
    rng, size = np.random.default_rng(seed), normal + cases
    impaired = np.arange(size) >= normal
    first, second = rng.binomial(5, 0.7 - 0.15 * impaired, (2, size))
    scores = {
        "first": first,
        "second": second,
        "total": first + second,
        "seconds": np.where(rng.random(size) < 0.2, np.nan, rng.gamma(4, 25 + 10 * impaired)),
        "passed by all normal people": ~impaired | (rng.random(size) < 0.7),
        "failed once": np.arange(size) != 3,
        "taken once": np.where(np.arange(size) == 5, 300, np.nan),
    }
    return battery_of(scores, impaired)


def cross_validate(selection, name):
    battery = selection.battery
    scores = battery.scores.loc[:, battery.scores.columns.isin(selection.selected[name])]
    terms = {"cv": selection.folds, "scoring": "balanced_accuracy"}
    return cross_val_score(selection.estimator(name), scores, battery.impaired, **terms).mean()


def assert_same_as_scikit_learn(selection, name):
    battery = selection.battery
    peer = SequentialFeatureSelector(
        selection.estimator(name), tol=0.001, scoring="balanced_accuracy", cv=selection.folds
    )
    with config_context(assume_finite=True):
        peer.fit(battery.scores, battery.impaired)
    assert set(selection.selected[name]) == set(peer.get_feature_names_out())
    assert selection.accuracy[name] == cross_validate(selection, name)


@pytest.mark.filterwarnings("ignore")  # scikit-learn's, on the constant columns
@pytest.mark.parametrize("name", EXACT)
@settings(max_examples=4, phases=[Phase.generate])
@given(seed=st.integers(0, 10_000), cases=st.sampled_from([12, 40]))
def test_gaussian_classifiers_choose_what_scikit_learn_does(name, seed, cases):
    battery = awkward_battery(seed, cases=cases)
    if name == "LDA":  # scikit-learn's own search fails on a column that is constant in a fold
        battery = battery.keep_features(battery.scores.columns[:5])
    assert_same_as_scikit_learn(dnb.select_features(battery, seed, classifiers=name, folds=4), name)


def test_any_classifier_gets_the_exhaustive_search():
    tree = DecisionTreeClassifier(max_depth=3)
    selection = dnb.select_features(
        awkward_battery(0), classifiers={"tree": tree}, folds=3, workers=2
    )
    assert_same_as_scikit_learn(selection, "tree")
    assert tree.random_state is None and not hasattr(tree, "tree_")
    assert selection.validation.table["computed by"].str.contains("scikit-learn").all()


@pytest.mark.parametrize("share", [0.5, 0.12])
def test_every_classifier_finds_planted_features_among_noise(share):
    rng = np.random.default_rng(0)
    impaired = np.arange(800) < 800 * share
    scores = rng.normal(size=(800, 24))
    scores[:, [5, 20]] -= 1.5 * impaired[:, None]
    scores[:, 0] *= 1000
    selection = dnb.select_features(battery_of(scores, impaired), folds=3, max_features=2)
    for name, chosen in selection.selected.items():
        assert set(chosen) == {"5", "20"}, name
        assert selection.accuracy[name] == pytest.approx(cross_validate(selection, name), abs=0.025)


def test_nonlinear_classifiers_find_a_difference_in_spread():
    rng = np.random.default_rng(0)
    impaired = np.arange(600) < 300
    scores = rng.normal(size=(600, 24))
    scores[:, 13] *= 1 + 4 * impaired
    nonlinear = ["QDA", "kNN", "SRBF", "RF"]
    selection = dnb.select_features(
        battery_of(scores, impaired), classifiers=nonlinear, max_features=1
    )
    assert selection.union == ["13"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "features", [None, ["seconds"], ["failed once", "taken once"]], ids=["all", "one", "useless"]
)
def test_the_smallest_awkward_battery_runs_through(features):
    battery = awkward_battery(1, normal=14, cases=10).keep_features(features)
    before = battery.scores.copy()
    selection = dnb.select_features(battery, folds=3)
    assert all(selection.selected.values())
    assert selection.validation.table["held-out accuracy"].between(0, 1).all()
    pd.testing.assert_frame_equal(battery.scores, before)


def test_groups_that_separate_perfectly():
    battery = awkward_battery(2)
    scores = battery.scores.assign(rating=battery.impaired * 10 + battery.scores["first"] / 5)
    selection = dnb.select_features(replace(battery, scores=scores))
    assert selection.union == ["rating"] and set(selection.accuracy.values()) == {1}


def test_workers_and_row_order_do_not_matter_and_the_seed_does():
    battery = dnb.simulate_battery(400, seed=0)
    battery = battery.keep_features(battery.scores.columns[::4])
    rows = np.random.default_rng(0).permutation(400)
    shuffled = battery_of(battery.scores.iloc[rows].reset_index(drop=True), battery.impaired[rows])
    one, other, reseeded = (
        dnb.select_features(each, seed, folds=3, max_features=3, workers=workers)
        for each, seed, workers in ((battery, 0, 1), (shuffled, 0, 3), (battery, 1, 1))
    )
    pd.testing.assert_frame_equal(one.table, other.table, check_exact=True)
    assert np.array_equal(one.split(2).held_out[rows], other.split(2).held_out)
    assert one.accuracy != reseeded.accuracy


def test_held_out_people_never_reach_their_selection():
    battery = dnb.simulate_battery(300, seed=0)
    selection = dnb.select_features(battery, classifiers=EXACT)
    splits = selection.validation.splits
    assert (sum(split.held_out for split in splits) == 1).all()
    without = dnb.select_features(battery.keep_people(~splits[0].held_out, ""), classifiers=EXACT)
    assert (without.selected, without.union) == (splits[0].selected, splits[0].union)
    shares = selection.validation.frequencies.query("classifier == 'any'")["share"]
    assert shares.sum() == pytest.approx(np.mean([len(split.union) for split in splits]))


def test_noise_is_chance_on_held_out_people_but_not_in_the_search():
    tables = []
    for seed in range(8):
        scores = np.random.default_rng(seed).normal(size=(120, 30))
        selection = dnb.select_features(battery_of(scores, np.arange(120) < 40), classifiers="NB")
        tables.append(selection.validation.table)
    table = pd.concat(tables)
    assert table["held-out accuracy"].mean() == pytest.approx(0.5, abs=0.04)
    assert table["accuracy"].mean() > 0.62
    assert "No classifier clearly beats chance" in repr(selection)


def test_tied_neighbours_do_not_all_come_from_one_group():
    impaired = np.arange(600) >= 300
    item = np.random.default_rng(0).random((600, 1)) < np.where(impaired, 0.95, 0.05)[:, None]
    selection = dnb.select_features(battery_of(item, impaired), classifiers="kNN")
    assert selection.validation.table["held-out accuracy"].item() > 0.9
    assert cross_validate(selection, "kNN") > 0.9


def test_a_large_cohort_is_sampled_and_the_table_says_so(monkeypatch):
    monkeypatch.setitem(ensemble.SEARCH_LIMITS, "kNN", 200)
    monkeypatch.setitem(ensemble.TRAINING_LIMITS, "kNN", 200)
    battery = awkward_battery(0, normal=500, cases=500)
    table = dnb.select_features(battery, classifiers=["kNN", "NB"]).validation.table
    assert table["computed by"].str.contains("random 200 people").tolist() == [True, False]
    assert (table["low"] > 0.5).all()


def test_names_stay_text_and_the_result_pickles():
    battery = awkward_battery(0)
    scores = battery.scores.add_prefix(r"<b>$\x$ ")
    selection = dnb.select_features(replace(battery, scores=scores), classifiers="LDA")
    assert "<b>" not in selection._repr_html_()
    assert render(plot_search(selection)) != render(plot_validation(selection.validation))
    assert repr(pickle.loads(pickle.dumps(selection))) == repr(selection)


def test_plots_draw_where_the_reader_asks():
    selection = dnb.select_features(awkward_battery(0), classifiers="LDA")
    figure = Figure(layout="constrained")
    above, below = figure.subfigures(2)
    axes = above.subplots()
    assert plot_search(selection, ax=axes) is above and axes.lines
    assert plot_validation(selection.validation, figure=below) is below
    assert len(figure.axes) == 3 and render(figure)


def test_the_paper_table_sets_our_choices_beside_the_published_ones():
    battery = dnb.simulate_battery(200).keep_features(["LOGIMEM", "TRAILB", "MEMUNITS", "VEG"])
    selection = dnb.select_features(battery, classifiers=["NB", "QDA", "LDA"], max_features=1)
    table = selection.paper_table()
    assert list(table) == ["Test", "Feature", "Domain", *EXACT, "Union", "Published union"]
    assert table.map(type).eq(str).all(axis=None)

    searched, held_out, published = table[EXACT].head(3).astype(float).to_numpy() / 100
    ours = selection.validation.table.set_index("classifier").loc[EXACT]
    assert searched == pytest.approx(ours["accuracy"].to_numpy(), abs=5e-5)
    assert held_out == pytest.approx(ours["held-out accuracy"].to_numpy(), abs=5e-5)
    assert published == pytest.approx([0.7398, 0.7126, 0.7176])

    features = table[3:].set_index("Feature")
    assert list(features.index) == ["F4 LOGIMEM", "F5 MEMUNITS", "F28 TRAILB", "F24 VEG"]
    assert features["Domain"].tolist() == ["M", "M", "E", "L"]
    assert features["Published union"].tolist() == ["yes", "no", "yes", "yes"]
    for column, chosen in {**selection.selected, "Union": selection.union}.items():
        starred = features.index[features[column] == "*"]
        assert {label.split()[1] for label in starred} == set(chosen)

    alone = table.drop(index=2, columns="Published union").reset_index(drop=True)
    pd.testing.assert_frame_equal(selection.paper_table(published=False), alone)


def test_the_paper_table_of_a_users_own_battery_and_classifier():
    battery = awkward_battery(0).keep_features(["first", "second", "seconds"])
    own = {"LDA": LogisticRegression(), "Union": "NB"}
    table = dnb.select_features(battery, classifiers=own, folds=2, max_features=1).paper_table()
    assert list(table) == ["Feature", "Union", "LDA", "Union"]
    assert table.iloc[2].tolist() == ["Published accuracy (%)", "71.76", "", ""]

    dictionary = pd.DataFrame({"domain": ["mood", "Memory"]}, index=["first", "seconds"])
    described = dnb.select_features(replace(battery, dictionary=dictionary), classifiers="LDA")
    rows = described.paper_table()[["Feature", "Domain"]][3:]
    assert rows.to_numpy().tolist() == [["first", "mood"], ["second", ""], ["seconds", "M"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 30}, "'impaired' has 25"),
        ({"folds": 1}, "`folds`"),
        ({"seed": -1}, "`seed`"),
        ({"tolerance": "small"}, "`tolerance`"),
        ({"tolerance": None}, "`max_features`"),
        ({"workers": 0}, "`workers`"),
        ({"classifiers": "lda"}, "Did you mean 'LDA'"),
        ({"classifiers": []}, "empty"),
        ({"classifiers": LogisticRegression}, "scikit-learn classifiers"),
        ({"classifiers": LinearRegression()}, "scikit-learn classifiers"),
        ({"classifiers": [LogisticRegression(), LogisticRegression(C=2)]}, "name of its own"),
        ({"classifiers": LogisticRegression(C=-1)}, "cannot be fitted"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(dnb.InputError, match=message):
        dnb.select_features(awkward_battery(0), **options)


def test_unusable_batteries_are_refused():
    impaired = np.arange(40) < 20
    for battery, message in (
        (awkward_battery(0, cases=9), "at least 10 people"),
        (awkward_battery(0, cases=0), "has 0"),
        (battery_of(np.ones((40, 2)), impaired), "No feature varies"),
        (battery_of(np.eye(40, 1001), impaired), "at most 1,000 features"),
        (awkward_battery(0).scores, "read_battery"),
    ):
        with pytest.raises(dnb.InputError, match=message):
            dnb.select_features(battery)
    with pytest.raises(dnb.InputError, match="Negative values"):
        dnb.select_features(awkward_battery(0).keep_features("first"), classifiers=MultinomialNB())


def test_nhanes_with_one_in_eight_impaired(outside_file):
    outside_file("CFQ_G.xpt")
    selection = dnb.select_features(dnb.load_nhanes())
    assert min(selection.accuracy.values()) > 0.55
    for name in EXACT:
        assert selection.accuracy[name] == cross_validate(selection, name)


def test_a_small_centre_with_gaps_and_composites(outside_file):
    file = outside_file("washu_adrc_al.csv")
    battery = dnb.read_battery(file, label="group", impaired=["D0", "D+"])
    assert min(dnb.select_features(battery).accuracy.values()) > 0.75

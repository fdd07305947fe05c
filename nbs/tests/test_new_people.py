import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

import dementia_nb as dnb

FEATURES = ["MEMUNITS", "CRAFTDVR", "UDSBENTC", "UDSBENTD", "DIGIF", "DIGBACCT", "ANIMALS", "VEG"]
FEATURES += ["TRAILA", "TRAILB", "WAIS", "BOSTON", "UDSVERFC", "MOCARECN", "MOCAORCT", "MINTTOTS"]


def simulate(people, seed=0, subtypes=3):
    return dnb.simulate_battery(people, subtypes=subtypes, seed=seed).keep_features(FEATURES)


def fit(battery, method="kmeans", **options):
    return dnb.SubtypeModel.fit(dnb.find_subtypes(battery, method=method, **options))


@pytest.fixture(scope="module")
def battery():
    cohort = simulate(450)
    return replace(cohort, people=cohort.people.assign(subject=[f"ID{n}" for n in range(450)]))


@pytest.fixture(scope="module")
def model(battery):
    return fit(battery)


@pytest.fixture(scope="module")
def fresh():
    return simulate(150, seed=1)


@pytest.mark.parametrize("method", ["tsne", "mixture", "ward"])
def test_every_method_places_fresh_people_in_their_subtype(battery, fresh, method):
    placed = fit(battery, method).place(fresh)
    assert pd.crosstab(fresh.truth["subtype"], placed["cluster"]).max(axis=1).sum() >= 144
    assert placed["gradient"][fresh.impaired].mean() > 0.7
    assert abs(placed["gradient"][~fresh.impaired].mean()) < 0.3


@settings(max_examples=10)
@given(st.permutations(FEATURES), st.integers(1, 16), st.integers(0, 149))
def test_a_person_alone_equals_their_row_of_a_batch(model, fresh, order, count, row):
    gappy = fresh.scores.copy()
    gappy.loc[row, order[count:]] = np.nan
    alone = model.place(fresh.scores.loc[row, order[:count]].to_dict()).drop(columns="subject")
    batch = model.place(gappy).drop(columns="subject").loc[[row]]
    pd.testing.assert_frame_equal(alone, batch.reset_index(drop=True))


def test_fewer_tests_give_less_confidence_and_then_everyones_battery(model, fresh):
    sure, unsure = model.place(fresh), model.place(fresh.scores[["MOCAORCT"]])
    assert sure["confidence"].mean() > 0.98 and unsure["confidence"].median() < 0.5
    assert (model.recommend(fresh)["chosen for"] != "everyone").mean() > 0.9
    assert (model.recommend(fresh.scores[["MOCAORCT"]])["chosen for"] == "everyone").mean() > 0.9


def test_a_file_with_codes_gives_the_same_as_gaps(model, fresh, tmp_path):
    people = fresh.scores.head(3).assign(id=["007", "008", "009"])
    people.assign(TRAILB=996).rename(columns=str.lower).to_csv(tmp_path / "new.csv", sep=";")
    expected = model.place(people.drop(columns="TRAILB"))
    pd.testing.assert_frame_equal(model.place(tmp_path / "new.csv"), expected)
    assert expected["subject"].tolist() == ["007", "008", "009"]


def test_someone_without_scores_is_kept_and_not_placed(model, fresh):
    people = fresh.scores.head(2).assign(id=[1, 2])
    people.loc[1, FEATURES] = np.nan
    assert model.place(people)["status"].tolist() == ["placed", "no scores"]


def test_one_population_gets_no_clinical_name_or_personal_battery(fresh, tmp_path):
    fit(simulate(300, subtypes=0), clusters=2).save(tmp_path / "model.json")
    model, people = dnb.SubtypeModel.load(tmp_path / "model.json"), simulate(50, 1, subtypes=0)
    placed = model.place(people)
    assert set(placed["verdict"]) == {"continuum"} and {"C1", "C2"} <= set(placed["name"])
    assert set(model.recommend(people)["chosen for"]) == {"everyone"}
    assert "amnestic" not in (tmp_path / "model.json").read_text()


def test_an_adjusted_model_needs_the_covariate_and_uses_it(battery, fresh):
    model, person = fit(battery, adjust=["age"]), fresh.scores.iloc[0].to_dict()
    assert model.place(person)["status"].item() == "needs age"
    young, old = (model.profile(person | {"age": age})["memory"].item() for age in (60, 85))
    assert old > young


def test_without_a_dictionary_only_recommending_is_refused(battery, fresh):
    subtypes = dnb.find_subtypes(replace(battery, dictionary=None), method="kmeans")
    model = dnb.SubtypeModel.fit(subtypes)
    assert (model.place(fresh)["status"] == "placed").mean() > 0.95
    assert list(model.profile(fresh)) == ["subject", *FEATURES]
    with pytest.raises(dnb.InputError, match="minutes"):
        model.recommend(fresh)
    timed = dnb.SubtypeModel.fit(subtypes, 6, dict.fromkeys(FEATURES, 3))
    assert timed.recommend(fresh)["minutes"].max() == 6


def vectors_in(saved):
    if isinstance(saved, dict):
        saved = list(saved.values())
    if isinstance(saved, list):
        if saved and all(isinstance(each, float | int) for each in saved):
            yield saved
        for each in saved:
            yield from vectors_in(each)


def test_the_file_holds_no_row_and_is_no_nearer_to_participants_than_to_strangers(
    battery, model, tmp_path
):
    model.save(tmp_path / "model.json")
    text = (tmp_path / "model.json").read_text()
    vectors = list(vectors_in(json.loads(text)))
    assert "ID1" not in text and max(map(len, vectors)) <= len(FEATURES) + 2
    stored = np.array([each[: len(FEATURES)] for each in vectors if len(each) >= len(FEATURES)])
    assert cdist(stored, battery.scores).min() > 1
    members, strangers = (
        cdist(model.scaling.apply(cohort.scores, cohort.people), stored).min(axis=1)
        for cohort in (battery, simulate(450, seed=2))
    )
    assert members.min() > 0.5
    assert np.quantile(members, 0.05) > 0.85 * np.quantile(strangers, 0.05)


def test_the_few_who_failed_an_item_cannot_be_read_from_its_covariances(battery):
    two_of_each_subtype = battery.truth.groupby("subtype").cumcount() < 2
    scores = battery.scores.assign(MOCAORCT=np.where(two_of_each_subtype, 0.0, 1.0))
    model = fit(replace(battery, scores=scores))
    item = model.scaling.features.index("MOCAORCT")
    for patches in model.mixture.patches.values():
        assert not np.delete(patches.covariance[item], item).any()


@pytest.mark.parametrize("part", ["atlas", "scaling", "portraits", "norms"])
def test_a_damaged_file_is_refused(model, tmp_path, part):
    model.save(tmp_path / "model.json")
    saved = json.loads((tmp_path / "model.json").read_text())
    saved["model"][part].popitem()
    (tmp_path / "model.json").write_text(json.dumps(saved))
    with pytest.raises(dnb.InputError, match="damaged"):
        dnb.SubtypeModel.load(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("people", "options", "message"),
    [
        (pd.DataFrame({"height": [170]}), {}, "none of the columns"),
        ({"WAIS": "absent"}, {}, "text"),
        ({"WAIS": np.inf}, {}, "infinite"),
        ({"WAIS": 40}, {"subjet": "id"}, "Did you mean 'subject'"),
    ],
)
def test_bad_input_is_refused(model, people, options, message):
    with pytest.raises(dnb.InputError, match=message):
        model.place(people, **options)


def test_a_person_is_drawn_on_the_readers_figure(model, fresh):
    figure = Figure()
    assert dnb.plot_placement(model, fresh.scores.iloc[0], figure=figure) is figure
    assert [ax.get_title() for ax in figure.axes] == ["Map", "Profile", "Gradient"]


def test_a_model_of_format_1_is_saved_again_as_it_was(tmp_path):
    original = Path(__file__).with_name("saved") / "subtype_model_1.json"
    dnb.SubtypeModel.load(original).save(tmp_path / "model.json")
    before, after = (json.loads(path.read_text()) for path in (original, tmp_path / "model.json"))
    assert (after["format"], after["model"]) == (before["format"], before["model"])

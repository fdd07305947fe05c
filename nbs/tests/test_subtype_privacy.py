"""No shareable result of the subtypes study depends on the scores of fewer than five people."""

import json
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest

import dementia_nb as dnb
from dementia_nb.subtypes import figures

TESTS = list("ABCDEF")
PEOPLE = 160


@pytest.fixture(scope="module")
def found():
    """Two clusters, the second with one impaired member, and two people in neither."""
    rng = np.random.default_rng(0)
    second, impaired = np.arange(PEOPLE) >= 100, np.arange(PEOPLE) % 2 == 0
    impaired[101:] = False
    scores = rng.normal(50, 2, (PEOPLE, 6)) + 20 * second[:, None] - 2 * impaired[:, None]
    frame = pd.DataFrame(scores, columns=TESTS).assign(dx=impaired.astype(int))
    frame.loc[(frame.index > 5) & (frame.index < 100) & impaired, "F"] = np.nan
    frame["rare"] = np.where(frame.index == 7, 37.0, 0)
    clustered = dnb.find_subtypes(dnb.read_battery(frame, label="dx"), TESTS, "kmeans", clusters=2)
    labels = np.where(clustered.order < 2, 0, clustered.partition.labels)
    return replace(clustered, partition=replace(clustered.partition, labels=labels))


@pytest.fixture(scope="module")
def altered(found):
    """The same clusters and map, with other scores for everyone in a small cell."""
    scores = found.battery.scores.copy()
    scores.loc[[0, 1, 100], TESTS] += 9
    scores.loc[[2, 4], "F"] -= 9
    battery = replace(found.battery, scores=scores)
    scaling = dnb.find_subtypes(battery, TESTS, "kmeans", clusters=2).scaling
    other = replace(found, battery=battery, scaling=scaling)
    vars(other).update(map=found.map, audit=found.audit)
    return other


def plotted(figure):
    points = [line.get_xdata() for ax in figure.axes for line in ax.lines]
    spans = [np.ravel(s) for ax in figure.axes for c in ax.collections for s in c.get_segments()]
    return np.concatenate([*points, *spans])


def test_a_lone_impaired_member_is_not_plotted_as_a_mean(found):
    assert found.counts.iloc[1, 1:].tolist() == [59, 1, 60]
    normal, impaired = figures.plot_features(found).axes[1].lines[-2:]
    assert np.isfinite(normal.get_xdata()).all() and np.isnan(impaired.get_xdata()).all()


def test_figure_2_and_the_effects_ignore_small_cells(found, altered):
    np.testing.assert_array_equal(*(plotted(figures.plot_features(s)) for s in (found, altered)))
    pd.testing.assert_frame_equal(found.effects, altered.effects)


def test_the_measures_and_the_made_up_person_ignore_small_cells(found, altered):
    selection = dnb.select_features(found.battery, classifiers=["LDA"])
    short = dnb.Refusal("The minutes are unknown.")
    ours, theirs = (dnb.subtypes_measures(selection, s, short) for s in (found, altered))
    assert (ours["measure"] == "cluster mean").sum() == 14
    pd.testing.assert_frame_equal(ours, theirs)
    assert dnb.typical_person(found) == dnb.typical_person(altered)


def test_a_saved_model_ignores_small_cells(found, altered):
    ours, theirs = (
        json.dumps(asdict(dnb.SubtypeModel.fit(s)), default=np.ndarray.tolist)
        for s in (found, altered)
    )
    assert ours == theirs


def test_one_persons_score_does_not_become_a_models_scale(found):
    model = dnb.SubtypeModel.fit(dnb.find_subtypes(found.battery, method="kmeans", clusters=2))
    assert "rare" in model.scores
    assert "rare" not in [*model.scaling.features, *model.norms.scaling.features]


def test_every_disc_of_the_shareable_map_is_five_people_or_more(found):
    patches = figures.map_patches(found)
    assert patches["people"].min() >= 5 and patches["people"].sum() == PEOPLE - 2
    by_group = figures.plot_shareable_map(found).axes[0]
    np.testing.assert_allclose(by_group.collections[0].get_offsets(), patches[["x", "y"]])


def test_a_users_own_map_stays_out_of_the_report(found, tmp_path):
    battery, file, out = found.battery, tmp_path / "clinic.csv", tmp_path / "results"
    battery.scores[TESTS].assign(dx=battery.impaired.astype(int)).to_csv(file, index=False)
    dnb.run("subtypes", {"data": str(file), "label": "dx", "classifiers": ["LDA", "NB"]}, out=out)
    private = {path.stem for path in out.rglob("*.png") if "private" in path.parts}
    shared = {path.stem for path in out.rglob("*.png") if "private" not in path.parts}
    assert private == {"map", "segmentation"}
    assert "shareable_map" in shared and not private & shared

"""Clusters and their tables, on awkward input."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from dementia_nb import InputError, find_subtypes, read_battery, simulate_battery
from dementia_nb.common.files import reference_table
from dementia_nb.common.neighbours import nearest
from dementia_nb.common.theme import render
from dementia_nb.subtypes import figures
from dementia_nb.subtypes.clustering import METHODS
from dementia_nb.subtypes.effects import cluster_effects, compare
from dementia_nb.subtypes.tsne import embedding

FEATURES = list(reference_table("published_significance").feature)


@pytest.fixture(scope="module")
def battery():
    return simulate_battery(500, subtypes=3, seed=1).keep_features(FEATURES)


@pytest.fixture(scope="module")
def found(battery):
    return find_subtypes(battery)


@pytest.mark.parametrize("method", METHODS)
def test_row_order_and_workers_change_nothing(battery, method):
    order = np.random.default_rng(0).permutation(500)
    shuffled = replace(
        battery,
        scores=battery.scores.iloc[order].reset_index(drop=True),
        people=battery.people.iloc[order].reset_index(drop=True),
        impaired=battery.impaired[order],
    )
    first = find_subtypes(battery, method=method, adjust=["age", "sex"], workers=1)
    second = find_subtypes(shuffled, method=method, adjust=["sex", "age"], workers=3)
    assert adjusted_rand_score(battery.truth.subtype, first.labels) > 0.9
    assert np.array_equal(first.labels[order], second.labels)
    assert np.array_equal(first.map[order], second.map)


def test_the_seed_and_the_perplexity_reach_the_map(battery, found):
    for option in ({"seed": 1}, {"perplexity": 15}):
        assert not np.allclose(find_subtypes(battery, **option).map, found.map)


@pytest.mark.parametrize("limit", ["MOST_TO_MAP", "MOST_FOR_EXACT"])
def test_the_routes_for_large_cohorts_recover_planted_groups(battery, monkeypatch, limit):
    monkeypatch.setattr(embedding, limit, 250)
    assert adjusted_rand_score(battery.truth.subtype, find_subtypes(battery).labels) > 0.9


def test_one_population_is_one_cluster():
    counts = find_subtypes(simulate_battery(800, seed=2)).counts
    assert counts.cluster.tolist() == ["C1", "unassigned"]
    assert counts.total.sum() == 800 and counts.total[0] > 780


def test_flat_features_and_people_without_scores_are_accounted_for(battery):
    scores = battery.scores.assign(flat=1.0, empty=np.nan)
    scores.iloc[:7] = np.nan
    before = scores.copy()
    result = find_subtypes(replace(battery, scores=scores))
    assert not result.labels[:7].any() and np.isnan(result.map[:7]).all()
    assert result.counts.total.sum() == 500 and result.features == FEATURES
    assert "'flat', 'empty'" in result.notes[0] and result.notes[1].startswith("7 of")
    pd.testing.assert_frame_equal(scores, before)


def test_hand_set_markers_number_the_clusters(battery, found):
    markers = found.segmentation.markers.groupby("cluster").first().loc[[3, 1]]
    by_hand = find_subtypes(battery, markers=markers, raster=40)
    assert by_hand.segmentation.mask.shape == (40, 40)
    assert (by_hand.labels == np.array([0, 2, 0, 1])[found.labels]).mean() > 0.97


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "k-means"}, "Did you mean 'kmeans'"),
        ({"features": ["ANIMAL"]}, "Did you mean 'ANIMALS'"),
        ({"features": ["PENTAGON"]}, "Too few people"),
        ({"perplexity": 200}, "perplexity"),
        ({"raster": 2}, "`raster` must be"),
        ({"raster": 1000}, "shatters"),
        ({"markers": [(1e6, 0)]}, "off the map"),
        ({"markers": "here"}, "positions on the map"),
        ({"markers": [(1, 2, 3)]}, "positions on the map"),
        ({"method": "ward", "raster": 50}, "does not apply"),
        ({"method": "ward", "clusters": 0}, "`clusters` must be"),
        ({"adjust": ["height"]}, "`adjust` cannot be"),
        ({"adjust": True}, "`adjust` cannot be"),
        ({"seed": -1}, "`seed` must be"),
    ],
)
def test_bad_options_are_refused(battery, options, message):
    with pytest.raises(InputError, match=message):
        find_subtypes(battery, **options)


def test_adjustment_removes_clusters_that_are_only_sex():
    battery = simulate_battery(400).keep_features(FEATURES)
    shift = np.outer(battery.people.sex == "female", battery.scores.std() * np.resize([2, -2], 33))
    shifted = replace(battery, scores=battery.scores + shift)
    assert find_subtypes(shifted).labels.max() == 2
    assert find_subtypes(shifted, adjust="sex").labels.max() == 1


def test_effects_match_scipy(battery, found):
    effects = found.effects
    row = effects.query("cluster == 2 and feature == 'TRAILB'").iloc[0]
    scores = battery.scores.TRAILB[found.labels == 2]
    normal, impaired = (group for _, group in scores.groupby(battery.impaired[scores.index]))
    t = stats.ttest_ind(impaired, normal).statistic
    assert row.d == pytest.approx(t * np.sqrt(1 / len(normal) + 1 / len(impaired)))
    assert row.p == pytest.approx(stats.mannwhitneyu(normal, impaired).pvalue)
    assert np.allclose(effects.p_adjusted, stats.false_discovery_control(effects.p))
    assert (found.large_effects.d.abs() > 0.8).all() and len(found.large_effects)


def test_a_cluster_of_one_group_is_compared_with_the_cohort(battery):
    effects = cluster_effects(battery, 1 + battery.impaired).groupby("cluster")
    assert effects.get_group(1).d.isna().all()
    assert (effects.get_group(2).reference == "cohort").all() and effects.get_group(2).d.any()


samples = st.lists(st.integers(0, 6), min_size=5, max_size=30).map(lambda x: np.array(x, float))


@given(samples, samples)
def test_d_ignores_units_and_lies_in_its_interval(normal, impaired):
    effect, rescaled = compare(normal, impaired), compare(3 - 4 * normal, 3 - 4 * impaired)
    assert effect["low"] <= effect["d"] <= effect["high"]
    assert rescaled["d"] == pytest.approx(-effect["d"], abs=1e-9)


@given(st.integers(1, 200), st.integers(1, 6), st.integers(1, 12))
def test_neighbours_are_exact(people, features, k):
    points = np.random.default_rng(people).integers(0, 4, (people, features)).astype(float)
    expected = np.sort(np.linalg.norm(points[:, None] - points, axis=2))[:, :k]
    assert np.allclose(nearest(points, points, k)[1], expected)


def test_labels_do_not_wait_for_the_audit_and_results_pickle(battery):
    result = find_subtypes(battery)
    assert len(result.counts) and len(result.large_effects) and "audit" not in vars(result)
    assert np.array_equal(pickle.loads(pickle.dumps(result)).labels, result.labels)


def test_figures_draw_without_a_dictionary_for_another_method(battery):
    odd = replace(battery, scores=battery.scores.iloc[:, :6].add_prefix("$^{"), dictionary=None)
    result = find_subtypes(odd, method="ward", clusters=5)
    for plot in (figures.plot_map, figures.plot_features, figures.plot_effects):
        assert render(plot(result)).startswith(b"\x89PNG")
    with pytest.raises(InputError, match="does not segment"):
        figures.plot_segmentation(result)


def test_a_cohort_too_small_to_map_says_so(found):
    small = find_subtypes(simulate_battery(40), method="ward")
    assert found.has_map and not small.has_map
    with pytest.raises(InputError, match="Too few people for the map"):
        figures.plot_map(small)


@pytest.mark.parametrize("clusters", [1, 3, 11])
def test_the_papers_layouts_hold_every_cluster_of_both_sides(battery, clusters):
    result = find_subtypes(battery, method="ward", clusters=clusters)
    counts, effects = result.paper_counts(), result.paper_effects()
    names = [f"C{k + 1}" for k in range(max(clusters, 3))]
    assert counts.cluster.tolist() == [*names, "unassigned"] and effects.cluster.tolist() == names
    assert all(isinstance(cell, str) for table in (counts, effects) for cell in table.values.flat)
    assert ("subtype" in counts) == (clusters == 3)
    assert counts.iloc[0].filter(like="published").tolist() == ["752", "1,143", "1,895"]
    assert effects["published features"][1] == "F25 (A), F28 (E)"
    assert effects.features.str.count(r"\([AELMOV]\)").sum() == len(result.large_effects)
    ours = result.paper_counts(published=False).iloc[:, :4]
    assert ours.values.tolist() == result.counts.astype(str).values.tolist()
    assert list(result.paper_effects(published=False)) == ["cluster", "features"]


def equal_groups(seed=0):
    """Scores in four groups of 60, which are in the order of their first score."""
    group = np.repeat(np.arange(4), 60)
    centres = np.c_[[0, 12, 24, 36], 12 * np.eye(4)[[2, 0, 3, 1]]]
    return centres[group] + np.random.default_rng(seed).normal(size=(240, 5)), group


@pytest.mark.parametrize("method", METHODS)
def test_equal_clusters_keep_their_numbers_whatever_the_seed_order_or_rounding(method):
    scores, group = equal_groups()
    for seed in range(4):
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(group))
        frame = pd.DataFrame(scores[order] + rng.normal(0, 1e-5, scores.shape)).add_prefix("test ")
        battery = read_battery(frame.assign(dx=order % 2), label="dx")
        assert np.array_equal(find_subtypes(battery, None, method, seed).labels, group[order] + 1)


@pytest.mark.parametrize("method", METHODS)
def test_size_counts_everyone_and_comes_before_the_scores(method):
    scores, group = equal_groups()
    rows = np.r_[np.arange(240), 200, 200]  # copies, which the map draws only once
    frame = pd.DataFrame(scores[rows]).add_prefix("test ")
    frame = frame.assign(dx=rows % 2, id=range(len(rows)))
    result = find_subtypes(read_battery(frame, label="dx"), method=method)
    assert np.array_equal(result.labels, np.array([2, 3, 4, 1])[group[rows]])
    if method == "tsne":
        markers = result.segmentation.markers
        assert (result.segmentation.labels(markers[["x", "y"]].values) == markers.cluster).all()


def test_effects_of_clusters_too_small_to_test_are_blank(battery):
    few = battery.keep_people(np.arange(500) < 6, "The rest")
    effects = cluster_effects(few, np.ones(6, dtype=int))
    assert effects.p_adjusted.isna().all() and not effects.significant.any()


@pytest.mark.parametrize("name", ["map", "shareable_map", "segmentation", "features", "effects"])
def test_plots_draw_on_part_of_the_readers_figure(found, name):
    figure = Figure(layout="constrained", figsize=(14, 7))
    left, right = figure.subfigures(1, 2)
    assert getattr(figures, f"plot_{name}")(found, figure=left) is left
    assert len(left.axes) >= 2 and not right.axes and render(figure).startswith(b"\x89PNG")

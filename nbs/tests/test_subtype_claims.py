"""A quick version of the subtypes study's trial of false claims, and the faults that it guards."""

import numpy as np
import pytest
from claims import subtypes
from claims.trials import count_outcomes

import dementia_nb as dnb
from dementia_nb.subtypes.effects import cluster_effects


@pytest.fixture(scope="module")
def rates():
    counts = count_outcomes(subtypes.trial, [150], seeds=[1, 2, 4])
    totals = counts.groupby("measure")[["runs", "times"]].sum()
    return totals["times"] / totals["runs"]


def test_false_claims_are_rare_and_true_ones_are_made(rates):
    assert rates["false claim"] <= 0.08 and rates["power"] >= 0.5


def test_intervals_cover(rates):
    assert rates[["coverage, no effect", "coverage, true effect"]].min() >= 0.92


def test_the_features_that_noise_favours_are_not_significant():
    naive = adjusted = 0
    for seed in range(40):
        battery, together = subtypes.cohort(80, seed, "noise"), np.ones(80, int)
        best = cluster_effects(battery, together).nsmallest(1, "p")["feature"].tolist()
        favoured = battery.keep_features(best)
        naive += cluster_effects(favoured, together)["significant"].any()
        adjusted += cluster_effects(favoured, together, candidates=12)["significant"].any()
    assert adjusted <= 3 and naive >= 10


def test_a_studys_effects_allow_for_every_candidate():
    battery = subtypes.cohort(150, 0, "gradient")
    effects = dnb.find_subtypes(battery, ["test 1"], "kmeans", clusters=1).effects
    assert effects["p_adjusted"].item() == pytest.approx(12 * effects["p"].item())


def test_a_small_cluster_that_lacks_normal_members_by_chance_shows_no_effect():
    battery = subtypes.cohort(200, 0, "noise")
    worst_first = battery.scores.mean(axis=1).sort_values(ascending=False).index
    impaired = battery.impaired[worst_first]
    labels = np.ones(200, int)
    labels[[*worst_first[impaired][:5], *worst_first[~impaired][:4]]] = 2
    small = cluster_effects(battery, labels).query("cluster == 2").dropna(subset="d")
    assert (small["reference"] == "cohort").all() and small["d"].max() > 1.5
    assert not small["significant"].any()

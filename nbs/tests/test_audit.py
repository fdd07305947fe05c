"""The audit's verdict in cases whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dementia_nb import find_subtypes, load_nhanes, read_battery, simulate_battery
from dementia_nb.subtypes.clustering import METHODS

PEOPLE = 450
GROUP = np.repeat([0, 1, 2], [250, 130, 70])
rng = np.random.default_rng(0)
NOISE, COIN, SITE = rng.normal(size=(PEOPLE, 8)), *(rng.random((2, PEOPLE)) < [[0.5], [0.4]])
GROUPS = NOISE + 6 * np.eye(8)[GROUP] + 3 * np.eye(8)[GROUP + 3]


def as_battery(scores, impaired=COIN, **batches):
    frame = pd.DataFrame(scores).add_prefix("test ")
    table = frame.assign(impaired=np.resize(impaired, len(frame)), **batches)
    return read_battery(table, label="impaired", features=list(frame), batches=list(batches))


CASES = {
    "groups and an unrelated site": (as_battery(GROUPS, site=SITE), "subtypes", "3 clusters"),
    "groups with a binary item": (as_battery(np.c_[GROUPS, GROUP == 1]), "subtypes", "3 clusters"),
    "a site splits one group": (
        as_battery(GROUPS + 8 * np.outer(SITE & (GROUP == 0), np.arange(8) > 5), site=SITE),
        "artefact",
        "'site'",
    ),
    "skew": (as_battery(np.exp(0.6 * (NOISE + NOISE[::-1, :1]))), "continuum", ""),
    "heavy tails": (as_battery(NOISE / np.sqrt(rng.gamma(2, 0.5, (PEOPLE, 1)))), "continuum", ""),
    "duplicated rows": (as_battery(np.repeat(NOISE[:100], 8, axis=0)), "continuum", ""),
    "severity": (as_battery(NOISE - 2.5 * COIN[:, None]), "continuum", "stages"),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("case", CASES)
def test_verdict(case, method):
    battery, verdict, reason = CASES[case]
    found = find_subtypes(battery, method=method)
    assert found.audit.verdict == verdict and reason in found.audit.reason
    assert f"Verdict: {verdict}" in repr(found) and "amnestic" not in repr(found)


def test_a_mostly_zero_item_is_named():
    audit = find_subtypes(as_battery(np.c_[NOISE[:, :3], GROUP == 2])).audit
    assert audit.verdict == "artefact" and "'test 3'" in audit.reason


def test_cuts_through_round_groups_are_unstable_for_any_number_of_workers():
    one, two = (
        find_subtypes(as_battery(GROUPS), method="kmeans", clusters=4, workers=workers).audit
        for workers in (1, 2)
    )
    assert one.verdict == "unstable" and one.clusters["Jaccard, resampling"].min() < 0.75
    pd.testing.assert_frame_equal(one.evidence, two.evidence, check_exact=True)


def test_repeatable_slices_of_a_real_group_are_not_subtypes():
    stretched = np.c_[GROUPS, (GROUP == 0)[:, None] * np.outer(NOISE[::-1, 0], np.ones(2))]
    audit = find_subtypes(as_battery(stretched), method="kmeans", clusters=4).audit
    assert audit.verdict == "continuum" and "Some clusters are distinct" in audit.reason


def test_a_lone_outlier_does_not_hide_subtypes():
    scores = GROUPS.copy()
    scores[0, 7] = 60
    battery = replace(as_battery(GROUPS), scores=pd.DataFrame(scores).add_prefix("test "))
    found = find_subtypes(battery, method="ward")
    assert found.labels[0] == 0 and found.audit.verdict == "subtypes"


def test_only_subtypes_get_clinical_names():
    battery = simulate_battery(900, subtypes=2, missing_codes=True)
    assert set(find_subtypes(battery, method="kmeans").names.values()) == {
        "amnestic single-domain MCI",
        "non-amnestic multiple-domain MCI",
    }
    confounded = replace(battery, batches=battery.truth[["subtype"]].astype(str))
    assert find_subtypes(confounded, method="kmeans").names == {1: "C1", 2: "C2"}


def test_tests_that_a_version_did_not_collect_are_named():
    battery = simulate_battery(600, subtypes=2, versions=True)
    audit = find_subtypes(replace(battery, batches=battery.batches[[]])).audit
    assert audit.verdict == "artefact" and "missing scores" in audit.reason


def test_nhanes_has_islands_only_with_its_intrusion_counts(outside_file):
    outside_file("CFQ_G.xpt")
    nhanes = load_nhanes()
    six, ten = find_subtypes(nhanes, list(nhanes.scores)[:6]), find_subtypes(nhanes)
    assert six.labels.max() == 1 and six.audit.verdict == "continuum"
    assert ten.audit.verdict == "artefact" and "CFDCI" in ten.audit.reason
    assert "MCI" not in repr(ten)


@pytest.mark.parametrize("method", METHODS)
def test_a_small_centre_is_a_continuum(outside_file, method):
    battery = read_battery(outside_file("washu_adrc_al.csv"), label="group", impaired=["D0", "D+"])
    assert find_subtypes(battery, method=method).audit.verdict == "continuum"

"""The subtypes study's sentences and intervals, on batteries made without our simulator.

Each seed makes three cohorts from one population with twelve skewed, correlated, integer scores.
In `noise` the labels are unrelated to the scores. In `gradient` the impaired are worse on every
test alike. In `subtypes` there are two separate kinds of people, whose impaired members lose
different tests.

The study's default settings hold, with these departures.

- To save time, `noise` is searched with all seven classifiers on every third seed, and otherwise
  with LDA, QDA and kNN. `gradient` is searched with LDA and naive Bayes, and `subtypes` is
  clustered on every feature.
- The map needs 50 people, so with 40 Ward's method stands in for it.
- The map seldom divides one population, which leaves little to claim, so `noise` and `gradient`
  are also cut in three by k-means.
- Every test takes four minutes. In `subtypes` the budget allows one test, so that personalising
  has a true gain.

An interval's true value is that of the reported rule, fitted to the whole cohort, in 30,000 new
people. A cohort with several intervals of one kind gives an outcome for each.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import dementia_nb as dnb
from dementia_nb.follow_up.short_battery import ShortBattery
from dementia_nb.selection.discriminant import RidgeDiscriminant
from dementia_nb.selection.ensemble import WRAPPERS
from dementia_nb.selection.union import Selection
from dementia_nb.subtypes.discovery import Subtypes

from .trials import Outcome

SIZES = (*(40, 80, 150, 300, 40, 80, 150) * 5, 300, 600, 600, 1000, 3000)
TESTS = [f"test {number}" for number in range(1, 13)]
TEST_MINUTES = 4.0
MINUTES = dict.fromkeys(TESTS, TEST_MINUTES)
IMPAIRED_SHARE, MISSING_SHARE, POPULATION = 0.35, 0.03, 30_000
Kind = Literal["noise", "gradient", "subtypes"]
Claim = Literal["false claim", "power"]
Coverage = Literal["coverage, no effect", "coverage, true effect"]


def cohort(people: int, seed: int, kind: Kind) -> dnb.Battery:
    """Counts of errors, with gaps. Two in three people are women, and sites are unrelated."""
    random = np.random.default_rng([seed, people, len(kind)])
    impaired = random.permutation(people) < IMPAIRED_SHARE * people
    female, second_kind = random.random(people) < 2 / 3, random.random(people) < 0.45
    shared = random.normal(size=people) + 0.3 * female
    latent = 0.55 * shared[:, None] + 0.83 * random.normal(size=(people, len(TESTS)))
    if kind == "gradient":
        latent += 0.9 * impaired[:, None]
    if kind == "subtypes":
        latent[:, :4] += 3 * np.outer(second_kind - 0.5, [1, -1, 1, -1])
        latent[:, 4:8] += 1.2 * (impaired & second_kind)[:, None]
        latent[:, 8:] += 1.2 * (impaired & ~second_kind)[:, None]
    errors = np.round(12 * np.exp(0.3 * latent))
    errors[random.random(errors.shape) < MISSING_SHARE] = np.nan
    frame = pd.DataFrame(errors, columns=TESTS).assign(
        impaired=impaired.astype(int),
        sex=np.where(female, "female", "male"),
        site=random.choice(["north", "south", "west"], people),
    )
    battery = dnb.read_battery(frame, label="impaired", features=TESTS, batches="site")
    return replace(battery, truth=pd.DataFrame({"subtype": 1 + second_kind}))


@cache
def population(kind: Kind) -> dnb.Battery:
    """Enough new people to stand for the truth."""
    return cohort(POPULATION, 0, kind)


def _says(pattern: str, sentence: str) -> bool:
    return re.search(pattern, sentence) is not None


def _default_clusters(
    battery: dnb.Battery, features: list[str], seed: int
) -> Subtypes | dnb.Refusal:
    """By the map or, where it refuses too few people, by the method that its refusal names."""
    try:
        return dnb.find_subtypes(battery, features, seed=seed, workers=1)
    except dnb.InputError:
        return dnb.attempt(dnb.find_subtypes, battery, features, "ward", seed, workers=1)


def _setting(found: Subtypes) -> str:
    return "k-means" if found.method == "kmeans" else "default"


def _selection_claim(selection: Selection, measure: Claim) -> Outcome:
    silent = _says("No classifier clearly beats chance", dnb.selection_finding(selection))
    return Outcome("A classifier beats chance", measure, not silent)


def _verdict_claims(found: Subtypes, kind: Kind) -> Iterator[Outcome]:
    verdict, where = dnb.subtypes_finding(found), f"({_setting(found)}, {kind})"
    evidence = " ".join(found.audit.evidence["finding"])
    measure: Claim = "power" if kind == "subtypes" else "false claim"
    yield Outcome(f"The verdict is subtypes {where}", measure, _says("Verdict: subtypes", verdict))
    yield Outcome(f"A valley divides clusters {where}", measure, _says("A valley div", evidence))
    blamed = _says("told apart by the (batch|pattern|number|value|near)", evidence)
    yield Outcome(f"An artefact explains clusters {where}", "false claim", blamed)


def _effect_claims(found: Subtypes, selection: Selection, measure: Claim) -> Iterator[Outcome]:
    effects = dnb.effects_finding(found)
    again = dnb.attempt(dnb.confirm_clusters, found, selection)
    confirmation = dnb.confirmation_finding(again)
    claims = {
        "An effect is significant": _says("Significant: [1-9]", effects),
        "An effect is large": _says("Large as well: [1-9]", effects),
        "An effect has the same sign when held out": _says(r"others, [1-9]\d* of", confirmation),
        "An effect is confirmed when held out": _says("confirmed [1-9]", confirmation),
    }
    for statement, made in claims.items():
        yield Outcome(f"{statement} ({_setting(found)})", measure, made)


def _route_claim(found: Subtypes, measure: Claim) -> Iterator[Outcome]:
    model = dnb.attempt(dnb.SubtypeModel.fit, found)
    if not isinstance(model, dnb.Refusal):
        named = any(each.route for each in model.clusters.values())
        yield Outcome("A new person is given a likely route", measure, named)


def _personalising_claim(short: ShortBattery, found: Subtypes, kind: Kind) -> Outcome:
    # With a true gradient, choosing from fewer people really is worse, so only a gain is false.
    outcome = "(beats|worse than)" if kind == "noise" else "beats"
    made = _says(f"{outcome} one set", dnb.short_battery_finding(short, found))
    measure: Claim = "power" if kind == "subtypes" else "false claim"
    return Outcome(f"Personalising matters ({_setting(found)}, {kind})", measure, made)


def _contrast(battery: dnb.Battery) -> RidgeDiscriminant:
    return RidgeDiscriminant.of(battery.scores.to_numpy(), battery.impaired)


def _true_auc(contrast: RidgeDiscriminant, tests: list[str], new: dnb.Battery) -> float:
    score = contrast.score(new.scores.to_numpy(), [TESTS.index(test) for test in tests])
    return float(roc_auc_score(new.impaired, score))


def _short_outcomes(short: ShortBattery, found: Subtypes, kind: Kind) -> Iterator[Outcome]:
    text = dnb.short_battery_finding(short, found)
    intervals = re.findall(r"([-+]?\d\.\d+) to ([-+]?\d\.\d+)", text)
    (low, high), (least, most) = np.array(intervals[:2], float)
    auc = full = 0.5
    if kind != "noise":
        fitted, new = _contrast(found.battery), population(kind)
        auc, full = (_true_auc(fitted, tests, new) for tests in (short.recommend(), TESTS))
    claim: Claim = "false claim" if kind == "noise" else "power"
    coverage: Coverage = "coverage, no effect" if kind == "noise" else "coverage, true effect"
    yield Outcome("The short battery beats chance", claim, "not clearly beat chance" not in text)
    yield Outcome("The short battery differs from the full one", claim, not least <= 0 <= most)
    yield Outcome("The short battery's AUC", coverage, low <= auc <= high)
    yield Outcome("Short less full battery's AUC", coverage, least <= auc - full <= most)


def _two_kinds(battery: dnb.Battery) -> dict[int, dnb.Battery]:
    return {k: battery.keep_people(battery.truth["subtype"] == k, "Other kind") for k in (1, 2)}


def _true_gain(battery: dnb.Battery, short: ShortBattery) -> float:
    """Of each kind's own test over the one test that is best for both."""
    own, new = _two_kinds(battery), _two_kinds(population("subtypes"))
    fitted = {k: _contrast(part) for k, part in own.items()}
    distances = [
        sum(c.people * c.corrected_distance([j]) for c in fitted.values())
        for j in range(len(TESTS))
    ]
    shared = [TESTS[np.argmax(distances)]]
    gains = [
        _true_auc(fitted[k], short.recommend(k), new[k]) - _true_auc(fitted[k], shared, new[k])
        for k in own
    ]
    return float(np.average(gains, weights=[part.impaired.sum() for part in own.values()]))


def _gain_coverage(battery: dnb.Battery, seed: int, kind: Kind) -> Iterator[Outcome]:
    """The gain from personalising for the two kinds, who are alike in `noise`."""
    null, labels = kind == "noise", battery.truth["subtype"]
    budget = None if null else TEST_MINUTES
    short = dnb.shorten_battery(battery, labels, minutes=MINUTES, budget=budget, seed=seed)
    coverage: Coverage = "coverage, no effect" if null else "coverage, true effect"
    for low, high in short.personalising[["low", "high"]].to_numpy()[-1:]:
        truth = 0 if null else _true_gain(battery, short)
        yield Outcome("The gain from personalising", coverage, low <= truth <= high)


def _accuracy_coverage(selection: Selection, kind: Kind) -> Iterator[Outcome]:
    battery = selection.battery
    coverage: Coverage = "coverage, no effect" if kind == "noise" else "coverage, true effect"
    for name, low, high in selection.validation.table[["classifier", "low", "high"]].to_numpy():
        truth, features = 0.5, selection.selected[name]
        if kind != "noise":
            rule = selection.estimator(name).fit(battery.scores[features], battery.impaired)
            new = population(kind)
            truth = balanced_accuracy_score(new.impaired, rule.predict(new.scores[features]))
        yield Outcome("Held-out accuracy", coverage, low <= truth <= high)


def _effect_coverage(found: Subtypes, kind: Kind) -> Iterator[Outcome]:
    """Cohen's d of the selected features. A true effect is known only for everyone together."""
    if kind == "noise":
        rows = found.effects.query("reference == 'cluster'").dropna(subset="d")
        for covered in (rows["low"] <= 0) & (rows["high"] >= 0):
            yield Outcome(f"Cohen's d ({_setting(found)})", "coverage, no effect", covered)
        return
    groups = population(kind).scores.groupby(population(kind).impaired)
    pooled = np.average(groups.var(), axis=0, weights=groups.size())
    truth = float((groups.mean().diff().iloc[1] / np.sqrt(pooled)).mean())  # alike for every test
    as_one = replace(found.partition, labels=np.ones_like(found.partition.labels))
    whole = replace(found, partition=as_one)
    for name, rows in {"Cohen's d": whole.effects, "Table III's d": whole.large_effects}.items():
        for covered in (rows["low"] <= truth) & (rows["high"] >= truth):
            yield Outcome(name, "coverage, true effect", covered)


def _one_population(people: int, seed: int, kind: Kind) -> Iterator[Outcome]:
    battery, null = cohort(people, seed, kind), kind == "noise"
    claim: Claim = "false claim" if null else "power"
    classifiers = ["LDA", "QDA", "kNN"] if null else ["LDA", "NB"]
    if null and seed % 3 == 0:
        classifiers = list(WRAPPERS)
    selection = dnb.select_features(battery, seed, classifiers=classifiers, workers=1)
    yield _selection_claim(selection, claim)
    yield from _accuracy_coverage(selection, kind)
    default = _default_clusters(battery, selection.union, seed)
    slices = dnb.attempt(
        dnb.find_subtypes, battery, selection.union, "kmeans", seed, clusters=3, workers=1
    )
    for found in (default, slices):
        if isinstance(found, dnb.Refusal):  # the selected features take too few values to cluster
            continue
        short = dnb.shorten_battery(battery, found.labels, minutes=MINUTES, seed=seed)
        yield from _verdict_claims(found, kind)
        yield _personalising_claim(short, found, kind)
        if null or found is default:
            yield from _effect_claims(found, selection, claim)
            yield from _effect_coverage(found, kind)
        if found is default:
            yield from _short_outcomes(short, found, kind)
            yield from _route_claim(found, claim)
    if null:
        yield from _gain_coverage(battery, seed, kind)


def trial(people: int, seed: int) -> Iterator[Outcome]:
    """Every claim and interval of the study, in three cohorts of this size."""
    yield from _one_population(people, seed, "noise")
    yield from _one_population(people, seed, "gradient")
    found = _default_clusters(cohort(people, seed, "subtypes"), TESTS, seed)
    assert not isinstance(found, dnb.Refusal), found
    timing = {"minutes": MINUTES, "budget": TEST_MINUTES}
    short = dnb.shorten_battery(found.battery, found.labels, seed=seed, **timing)
    yield from _gain_coverage(found.battery, seed, "subtypes")
    yield from _verdict_claims(found, "subtypes")
    yield _personalising_claim(short, found, "subtypes")

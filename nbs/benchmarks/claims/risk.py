"""The risk model's sentences and intervals, with and without a true effect.

An estimate is judged against what the same fitted models achieve in a large new cohort. Where the
scores are noise, every AUC is 0.5 and every difference between AUCs is 0, and everyone's
chance of a diagnosis is known in closed form.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import dementia_nb as dnb
from dementia_nb.cohorts.histories import followed
from dementia_nb.risk.evaluation import accuracy, sentences
from dementia_nb.risk.evaluation.alarms import alarm_measures, non_case_weights, training_cutoffs
from dementia_nb.risk.evaluation.cross_validation import BASELINES, landmark_rows
from dementia_nb.risk.evaluation.evaluate import Evaluation

from .cohorts import FOLLOW_UPS, FollowUp, cohort, true_risk
from .trials import Outcome

# Of every twenty seeds, how many have each size. Intervals are likeliest to fail in small cohorts.
SEEDS_BY_SIZE = {40: 2, 70: 3, 100: 4, 150: 2, 200: 3, 300: 1, 400: 2, 600: 1, 1000: 1, 3000: 1}
SIZES = tuple(size for size, seeds in SEEDS_BY_SIZE.items() for _ in range(seeds))
HORIZON, SPECIFICITY, PREVALENCE, BOOTSTRAPS = 5.0, 0.9, 0.1, 100
DECLINE = (6, 6)  # points lost before onset, where there is an effect
NEGLIGIBLE = 0.05  # a slope or an observed/expected this close to 1 is not off


Population = list[dnb.Visits]  # in as many parts as there are folds, one for each fold's model


def _population(people: int, seed: int, follow_up: FollowUp, effect: bool) -> Population:
    """New people on whom to measure the truth for a cohort of `people`.

    They are drawn afresh for every seed, or their own sampling error would shift all seeds alike.
    Twenty times the cohort costs an exact interval 0.6 points of coverage. On noise fewer will do,
    since only the alarm's truth then depends on their outcomes.
    """
    size, decline = (20 * people, DECLINE) if effect else (8 * people, (0, 0))
    others = followed(cohort(max(size, 2000), seed + 10**6, follow_up, decline=decline))
    part = np.arange(len(others.people)) % 5
    return [others.keep_people(part == fold, "Other parts") for fold in range(5)]


def _accuracy_on(others: dnb.Visits, models: dict[str, Any], landmarks: Any) -> pd.DataFrame:
    """A column of measures for each fitted model."""
    rows = landmark_rows(others.people, landmarks, HORIZON)
    person, age, case, years, lost = (
        rows[name].to_numpy() for name in ("person", "age", "case", "years", "lost")
    )
    places, weights = rows.groupby("landmark").indices.values(), np.ones((1, len(rows)))
    for at in places:
        weights[:, at] = accuracy.censoring_weights(weights[:, at], years[at], lost[at])
    found = {}
    for name, model in models.items():
        risk = model.risk_at(others, person, age)
        parts = [(weights[:, at], case[at], risk[at]) for at in places]
        found[name] = {
            "AUC": np.mean([accuracy.auc(*part) for part in parts]),
            "Brier": np.mean([accuracy.brier(*part) for part in parts]),
            "calibration slope": accuracy.calibration_slope(weights, case, risk).item(),
            "observed/expected": (weights @ case / (weights @ risk)).item(),
        }
    return pd.DataFrame(found)


def _accuracy_on_noise(others: dnb.Visits, models: dict[str, Any], landmarks: Any) -> pd.DataFrame:
    """The same where everyone's chance is equal, so that only the records need be drawn."""
    rows = landmark_rows(others.people, landmarks, HORIZON)
    chance, found = true_risk(HORIZON, deaths=others.people["died"].any()), {}
    for name, model in models.items():
        risk = pd.Series(model.risk_at(others, rows["person"].to_numpy(), rows["age"].to_numpy()))
        errors = ((risk - chance) ** 2).groupby(rows["landmark"]).mean()
        found[name] = {
            "AUC": 0.5,
            "Brier": chance * (1 - chance) + errors.mean(),
            "calibration slope": 0.0,
            "observed/expected": chance / risk.mean(),
        }
    return pd.DataFrame(found)


def _true_accuracy(evaluation: Evaluation, others: Population, effect: bool) -> dict[str, float]:
    """The first model's measures on `others`, as means over its folds."""
    judged = evaluation.by_landmark.query("group == 'all'").dropna(subset="value")["landmark"]
    measure, by_fold = _accuracy_on if effect else _accuracy_on_noise, []
    for fold, part in enumerate(others):
        models = {x: own.models[fold % len(own.models)] for x, own in evaluation.risks.items()}
        by_fold.append(measure(part, models, judged.unique()))
    means = pd.concat(by_fold).groupby(level=0).mean()
    first = means.iloc[:, 0]
    return {str(name): value for name, value in first.items()} | {
        f"{measure} minus {baseline}": first[measure] - means[baseline][measure]
        for baseline in BASELINES
        if baseline in means
        for measure in ("AUC", "Brier")
    }


def _true_alarm(evaluation: Evaluation, others: Population) -> dict[str, float]:
    """The first model's alarm on `others`, as means over its folds' models and cutoffs."""
    risks, found = next(iter(evaluation.risks.values())), []
    cutoffs = training_cutoffs(evaluation.visits, risks, evaluation.fold, HORIZON, SPECIFICITY)
    for model, cutoff, part in zip(risks.models, cutoffs, others, strict=True):
        risk, everyone = model.visit_risks(part), np.ones(len(part.people), dtype=bool)
        given = part, risk > cutoff, non_case_weights(part, risk, HORIZON), PREVALENCE, everyone
        measures = alarm_measures(1.0 * everyone[None], *given)
        found.append([measures[name].values.item() for name in ("sensitivity", "specificity")])
    sensitivity, specificity = np.mean(found, axis=0)
    right, wrong = PREVALENCE * sensitivity, (1 - PREVALENCE) * (1 - specificity)
    return {"sensitivity": sensitivity, "specificity": specificity, "PPV": right / (right + wrong)}


def _coverage(
    study: str, table: pd.DataFrame, truth: dict[str, float], effect: bool
) -> Iterator[Outcome]:
    """Whether each interval that was given, for the first model and everyone, holds the truth."""
    rows = table[(table["model"] == table["model"].iloc[0]) & (table["group"] == "all")]
    for row in rows.dropna(subset="value").to_dict("records"):
        if np.isfinite(true := truth.get(row["measure"], np.nan)):
            yield Outcome(
                f"{study}: {row['measure']}",
                "coverage, true effect" if effect else "coverage, no effect",
                bool(row["low"] <= true <= row["high"]),
            )


def _claims(study: str, text: str, truth: dict[str, float], effect: bool) -> Iterator[Outcome]:
    """What the sentences in `text` assert, beside what is true."""
    for baseline, words in sentences.BASELINE_WORDS.items():
        beats, worse = (
            f"It {verb} a model of {words}" in text for verb in ("beats", "is worse than")
        )
        if effect:
            yield Outcome(f"{study}: beats {baseline}", "power", beats)
        else:
            yield Outcome(f"{study}: differs from {baseline}", "false claim", beats or worse)
    for measure, above, below in (
        ("calibration slope", "risks are too cautious", "risks are too extreme"),
        ("observed/expected", "risks are too low", "risks are too high"),
    ):
        off = truth.get(measure, 1) - 1
        wrong = (above in text and not off > NEGLIGIBLE) or (
            below in text and not -off > NEGLIGIBLE
        )
        cohorts = "true effect" if effect else "no effect"
        yield Outcome(f"{study}: {measure} is off ({cohorts})", "false claim", wrong)


def _judge(
    study: str, evaluation: Evaluation | None, others: Population, effect: bool
) -> Iterator[Outcome]:
    """An evaluation that was refused, or that had too few people, asserts nothing."""
    text, truth = "", dict[str, float]()
    if evaluation is not None and evaluation.accuracy["value"].notna().any():
        text = f"{sentences.risk_finding(evaluation)} {sentences.calibration_finding(evaluation)}"
        truth = _true_accuracy(evaluation, others, effect)
        table = pd.concat([evaluation.accuracy, evaluation.differences])
        yield from _coverage(study, table, truth, effect)
    yield from _claims(study, text, truth, effect)


def _judge_alarm(
    evaluation: Evaluation | None, others: Population, effect: bool
) -> Iterator[Outcome]:
    text = ""
    if evaluation is not None:
        alarms = evaluation.alarms(SPECIFICITY, PREVALENCE)
        text = sentences.alarm_finding(alarms, PREVALENCE)
        yield from _coverage("alarm", alarms, _true_alarm(evaluation, others), effect)
    measure: Any = "power" if effect else "false claim"
    yield Outcome("alarm: PPV is above the prevalence", measure, "which is more than" in text)


def trial(people: int, seed: int) -> Iterator[Outcome]:
    """Cross-validate on a cohort without an effect and on one with; validate a model of the latter.

    The saved model is fitted to 300 other people with the effect, so on noise it is of no use.
    Its baselines have two folds, to save time.
    """
    follow_up = FOLLOW_UPS[seed % len(FOLLOW_UPS)]
    saved = dnb.RiskModel(HORIZON).fit(cohort(300, seed + 10**5, follow_up, decline=DECLINE))
    options: dict[str, Any] = {"bootstraps": BOOTSTRAPS, "seed": seed}
    for effect in (False, True):
        visits = cohort(people, seed, follow_up, decline=DECLINE if effect else (0, 0))
        others = _population(people, seed, follow_up, effect)
        try:
            evaluation = dnb.evaluate(visits, HORIZON, models=dnb.RiskModel(HORIZON), **options)
        except dnb.InputError:
            evaluation = None
        try:
            validation = dnb.validate(saved, visits, folds=2, **options)
        except dnb.InputError:
            validation = None
        yield from _judge("risk model", evaluation, others, effect)
        yield from _judge_alarm(evaluation, others, effect)
        yield from _judge("saved model", validation, others, effect)

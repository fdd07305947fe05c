"""Cohorts of repeated visits, made without the library's simulators."""

from typing import Any, Literal

import numpy as np
import pandas as pd

import dementia_nb as dnb

DIAGNOSIS_RATE, DEATH_RATE, DROP_OUT, YEARS = 0.055, 0.04, 0.1, 15
FollowUp = Literal["visits", "registry", "records"]
FOLLOW_UPS: tuple[FollowUp, ...] = ("visits", "registry", "records")


def true_risk(horizon: float, deaths: bool) -> float:
    """The chance of onset within `horizon` years, which is the same for everyone."""
    total = DIAGNOSIS_RATE + DEATH_RATE * deaths
    return float(DIAGNOSIS_RATE / total * (1 - np.exp(-total * horizon)))


def cohort_frame(
    people: int,
    seed: int,
    follow_up: FollowUp = "visits",
    decline: tuple[float, float] = (0, 0),
) -> pd.DataFrame:
    """Yearly visits with drop-out, of a cohort in which two in three are women.

    Three tests have stable personal levels and skewed noise. In the eight years before onset,
    women's and men's scores fall by `decline` points; the SD of a score is about 4.

    With `visits`, nobody dies and an onset is known only if a later visit finds it. `registry`
    adds every death, however long after the last visit. With `records`, nobody dies, every onset
    is known, and the end of follow-up is blank for everyone else.
    """
    random = np.random.default_rng([seed, people])
    female, entry = random.random(people) < 2 / 3, random.uniform(65, 85, people)
    onset = random.exponential(1 / DIAGNOSIS_RATE, people)
    death = random.exponential(1 / DEATH_RATE, people) if follow_up == "registry" else np.inf
    due = np.arange(YEARS + 1) + np.c_[np.zeros(people), random.uniform(-0.2, 0.2, (people, YEARS))]
    willing = np.arange(YEARS + 1) < random.geometric(DROP_OUT, people)[:, None]
    attended = willing & (due < np.reshape(death, (-1, 1)))
    last = np.where(attended, due, 0).max(axis=1)

    case = onset < (YEARS if follow_up == "records" else last)
    others_end = np.nan if follow_up == "records" else last
    person, visit = np.nonzero(attended & (due < onset[:, None]))
    time = due[person, visit]
    lost = np.where(female, *decline)[person] * (1 - (onset[person] - time) / 8).clip(0)
    tests = {
        name: np.round(
            random.normal(50, 3, people)[person] - random.gamma(6, 1, len(person)) - lost
        )
        for name in ("memory", "fluency", "speed")
    }
    facts = {
        "id": np.arange(people),
        "sex": np.where(female, "female", "male"),
        "case": case.astype(int),
        "end": entry + np.where(case, onset, others_end),
        "death": entry + np.where(death < YEARS, death, np.nan),
    }
    frame = pd.DataFrame(facts).iloc[person].reset_index(drop=True)
    return frame.assign(age=entry[person] + time, **tests)


def cohort(people: int, seed: int, follow_up: FollowUp = "visits", **design: Any) -> dnb.Visits:
    """The same, as a user would read it."""
    return dnb.read_visits(
        cohort_frame(people, seed, follow_up, **design),
        subject="id",
        scores=["memory", "fluency", "speed"],
        case="case",
        diagnosis_age="end",
        death_age="death" if follow_up == "registry" else None,
    )

"""Repeats a trial over seeds and counts how often each statement was made or held."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import pandas as pd
from joblib import Parallel, delayed


class Outcome(NamedTuple):
    """What became of one sentence or interval in one cohort."""

    statement: str
    # A false claim asserts an effect that is not there; power is asserting one that is.
    measure: Literal["false claim", "power", "coverage, no effect", "coverage, true effect"]
    happened: bool


Trial = Callable[[int, int], Iterable[Outcome]]  # from a cohort's size and seed


def _outcomes(trial: Trial, people: int, seed: int) -> list[tuple[object, ...]]:
    return [(people, *outcome) for outcome in trial(people, seed)]


def count_outcomes(
    trial: Trial, sizes: Sequence[int], seeds: Iterable[int], workers: int = 1
) -> pd.DataFrame:
    """For each statement, measure and size: the `runs`, and the `times` that it happened.

    The seeds take the sizes in turn.
    """
    jobs = (delayed(_outcomes)(trial, sizes[seed % len(sizes)], seed) for seed in seeds)
    rows = [row for found in Parallel(workers)(jobs) for row in found]
    table = pd.DataFrame(rows, columns=["people", *Outcome._fields])
    grouped = table.groupby(["statement", "measure", "people"])["happened"]
    return grouped.agg(runs="size", times="sum").reset_index()

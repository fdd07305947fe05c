"""The paper's rule: its AUC, Table 2's rates and the difference between the sexes.

The truth is what the fitted rule achieves on 12,000 or more new people,
or an AUC of 0.5 for noise.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

import dementia_nb as dnb
from claims.cohorts import FOLLOW_UPS, FollowUp, cohort
from claims.trials import Outcome
from dementia_nb.screening.leave_one_out import Screening
from dementia_nb.screening.sentences import rule_finding, sex_difference, sex_finding

SIZES = (40, 100, 200, 600, 3000)
DECLINE = (6.0, 3.0)  # in women and in men
SEXES = ["female", "male"]
CUTOFF = 0.4
Interval = tuple[str, Any, float]  # its name, its `low` and `high`, and the truth


@cache
def _new_people(people: int, follow_up: FollowUp, decline: tuple[float, float]) -> dnb.Visits:
    return cohort(max(12_000, 20 * people), 0, follow_up, decline=decline)


def _adjusted_auc(rows: pd.DataFrame) -> float:
    """The mean rank of a case's last peak among the controls' peaks at the same visit."""
    last = rows[rows["case"] == 1].drop_duplicates("subject", keep="last")
    controls = rows[rows["case"] == 0].groupby("visit")["peak"]
    shares = [
        np.searchsorted(np.sort(controls.get_group(visit)), peaks) / controls.size()[visit]
        for visit, peaks in last.groupby("visit")["peak"]
    ]
    return float(np.concatenate(shares).mean())


def _scored(result: Screening, others: dnb.Visits) -> pd.DataFrame:
    """New people's highest probabilities so far, under the rule fitted to the whole cohort."""
    rule = dnb.PaperRule(by=result.by).fit(result.visits)
    rows = rule.predict(others).merge(others.people, on="subject")
    return rows.assign(peak=rows.groupby("subject")["probability"].cummax())


def _intervals(result: Screening, rows: pd.DataFrame, effect: bool) -> Iterator[Interval]:
    table = result.auc().set_index("group")
    aucs = {sex: _adjusted_auc(rows[rows["sex"] == sex]) if effect else 0.5 for sex in SEXES}
    weights = table["cases"] * table["controls"] / (table["cases"] + table["controls"])
    aucs["all"] = np.average(list(aucs.values()), weights=weights[SEXES])
    for group, true in aucs.items():
        yield f"AUC, {group}", table.loc[group], true
    yield "AUC, women minus men", sex_difference(result), aucs["female"] - aucs["male"]

    rates = result.table(CUTOFF).query("group == 'all'").set_index("measure")
    last = rows.drop_duplicates("subject", keep="last")
    flagged = (last["peak"] > CUTOFF).groupby(last["case"]).mean()
    yield "Table 2, sensitivity", rates.loc["sensitivity"], flagged[1]
    yield "Table 2, specificity", rates.loc["specificity"], 1 - flagged[0]


def _screen(visits: dnb.Visits) -> Screening | None:
    """Pooled if a sex has too few cases, as the refusal advises. None if that is refused too."""
    for by in ("sex", None):
        with suppress(dnb.InputError):
            return dnb.screen(visits, by)
    return None


def _judge(result: Screening, others: dnb.Visits, effect: bool) -> Iterator[Outcome]:
    said = f"{rule_finding(result, CUTOFF)} {sex_finding(result)}"
    better, worse = "is better than chance" in said, "is below chance" in said
    if effect:
        yield Outcome("The AUC differs from chance", "power", better)
        yield Outcome("The rule favours a sex", "power", "favours women" in said)
    else:
        yield Outcome("The AUC differs from chance", "false claim", better or worse)
        yield Outcome("The rule favours a sex", "false claim", "favours" in said)
    for name, ends, true in _intervals(result, _scored(result, others), effect):
        if not np.isnan(ends["low"]):
            covered = ends["low"] <= true <= ends["high"]
            yield Outcome(name, f"coverage, {'true' if effect else 'no'} effect", covered)


def trial(people: int, seed: int) -> Iterator[Outcome]:
    """One cohort whose scores are noise, and one in which women decline twice as far as men."""
    follow_up = FOLLOW_UPS[seed % len(FOLLOW_UPS)]
    for decline in ((0, 0), DECLINE):
        if result := _screen(cohort(people, seed, follow_up, decline=decline)):
            yield from _judge(result, _new_people(people, follow_up, decline), decline == DECLINE)

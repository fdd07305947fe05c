"""Everyone's follow-up ends by one rule, whichever way a file's outcomes were found."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import dementia_nb as dnb
from dementia_nb.screening.rule import eligible

ONSET_RATE, DEATH_RATE, HORIZON = 0.05, 0.04, 5
FLAGGED = {"case": "case", "diagnosis_age": "end"}


def made_up_file(
    people=8000,
    *,
    records=False,  # every onset is known, and not only those found at a visit
    deaths=False,  # from a registry
    dated="onset",  # or at the diagnosing visit, or midway to it
    diagnosing_row=False,
    contact="blank",  # or the last visit, or death and else the last visit, or the study's close
    interval=1.0,
    drop_out=0.1,  # a year
    staggered=False,
    missed=0.0,  # visits
    unknown=0.0,  # visits without a status
    seed=0,
):
    """A cohort whose scores are noise, and in which everyone has the same hazards."""
    random = np.random.default_rng(seed)
    close = random.uniform(4, 15, people) if staggered else np.full(people, 15.0)
    onset = random.exponential(1 / ONSET_RATE, people)
    death = random.exponential(1 / DEATH_RATE, people) if deaths else np.full(people, np.inf)
    leaves = random.exponential(-1 / np.log(1 - drop_out), people)
    gaps = interval * random.uniform(0.8, 1.2, (people, int(19 / interval) + 1))
    due = gaps.cumsum(axis=1) - gaps
    attended = due < np.minimum.reduce([close, death, leaves])[:, None]
    attended &= (random.random(due.shape) >= missed) | (due == 0)
    demented = due > onset[:, None]
    found = np.where(attended & demented, due, np.inf).min(axis=1)
    clear = np.where(attended & ~demented, due, 0).max(axis=1)
    case = onset < np.minimum(close, death) if records else np.isfinite(found)
    told = {"onset": onset, "visit": found, "midway": (clear + found) / 2}[dated]
    dead = np.where(death < close, death, np.nan)
    ends = {"blank": np.nan, "visit": clear, "death": np.fmax(dead, clear)}
    others = (ends | {"close": np.fmin(dead, close)})[contact]
    person, visit = np.nonzero(attended & (~demented | diagnosing_row & (due == found[:, None])))
    entry = random.uniform(65, 85, people)
    state = np.where(random.random(len(person)) < unknown, np.nan, demented[person, visit])
    return pd.DataFrame(
        {
            "id": person,
            "age": entry[person] + due[person, visit],
            "score": random.normal(0, 1, people)[person] + random.normal(0, 1, len(person)),
            "case": case[person].astype(int),
            "end": (entry + np.where(case, told, others))[person],
            "death": (entry + dead)[person],
            "dead": ~np.isnan(dead[person]),
            "state": state,
        }
    )


def read(frame, **options):
    return dnb.read_visits(frame, "id", "age", "score", sex=False, **options)


def true_risk(deaths):
    total = ONSET_RATE + DEATH_RATE * deaths
    return ONSET_RATE / total * (1 - np.exp(-total * HORIZON))


TIMED, BY_VISIT = FLAGGED | {"death_age": "death"}, {"diagnosis": "state", "death_age": "death"}
DESIGNS = {
    "registry": ({"deaths": True}, TIMED),
    "registry, 20% drop-out": ({"deaths": True, "drop_out": 0.2, "contact": "visit"}, TIMED),
    "registry, sparse visits": ({"deaths": True, "interval": 2.5}, TIMED),
    "registry, missed visits": ({"deaths": True, "missed": 0.2, "staggered": True}, TIMED),
    "registry, dated midway": ({"deaths": True, "dated": "midway"}, TIMED),
    "death as the end": ({"deaths": True, "contact": "death"}, FLAGGED | {"died": "dead"}),
    "vital status as the end": ({"deaths": True, "contact": "close"}, TIMED),
    "status at each visit": ({"deaths": True, "diagnosing_row": True, "unknown": 0.1}, BY_VISIT),
    "records": ({"records": True}, FLAGGED),
    "records, last visit stated": ({"records": True, "contact": "visit"}, FLAGGED),
    "records, staggered": ({"records": True, "staggered": True, "interval": 2.5}, FLAGGED),
    "records, close stated": ({"records": True, "deaths": True, "contact": "close"}, TIMED),
    "both registries": ({"records": True, "deaths": True, "drop_out": 0.2}, TIMED),
}


@pytest.mark.parametrize("name", DESIGNS)
def test_noise_gives_the_true_risk_and_no_discrimination(name):
    design, options = DESIGNS[name]
    training, test = (read(made_up_file(**design, seed=seed), **options) for seed in (0, 1))
    risks = dnb.RiskModel(HORIZON).fit(training).predict(test, 1.75)
    years = test.people["end_age"] - risks["age"]
    truth = true_risk(design.get("deaths", False))
    assert risks["risk"][years > 0].mean() == pytest.approx(truth, abs=0.02)
    case = (test.people["case"] == 1) & (years <= HORIZON)
    known = (years > 0) & (case | test.people["died"] | (years > HORIZON))
    assert roc_auc_score(case[known], risks["risk"][known]) == pytest.approx(0.5, abs=0.03)


def test_a_late_death_leaves_the_same_outcome_as_survival():
    frame = made_up_file(600, deaths=True)
    gone = frame["death"] - frame.groupby("id")["age"].transform("max") > 1.3
    visits = read(frame, **TIMED)
    survived = read(frame.assign(death=frame["death"].mask(gone)), **TIMED)
    assert visits.people.drop(columns="death_age").equals(survived.people.drop(columns="death_age"))
    censored = frame["id"][frame["dead"] & (frame["case"] == 0)].nunique()
    censored -= visits.people["died"].sum()
    assert censored > 50 and visits.notes[0].endswith(f": {censored}.")


def test_late_diagnoses_are_kept_only_beside_everyone_s_last_contact():
    stated, blank = (
        read(made_up_file(600, records=True, contact=contact), **FLAGGED)
        for contact in ("close", "blank")
    )
    written = made_up_file(600, records=True, contact="close").groupby("id").first()
    assert np.allclose(stated.people[["case", "end_age"]], written[["case", "end"]], atol=0.02)
    censored = int(written["case"].sum() - blank.people["case"].sum())
    assert not stated.notes and censored > 50 and blank.notes[0].endswith(f": {censored}.")


def test_follow_up_runs_to_a_visit_after_the_stated_last_contact():
    frame = made_up_file(100, contact="visit")
    first = frame.groupby("id")["age"].transform("min")
    early = read(frame.assign(end=frame["end"].where(frame["case"] == 1, first)), **FLAGGED)
    assert early.people.equals(read(frame, **FLAGGED).people)
    assert "after their stated last contact" in early.notes[0]


def test_a_visit_of_unknown_status_counts_if_any_later_status_is_known():
    states = np.ravel([[0, 0, np.nan, 1], [0, 0, np.nan, 0], [0, 0, np.nan, np.nan]])
    frame = pd.DataFrame({"id": np.repeat([1, 2, 3], 4), "age": [70, 71, 72, 73] * 3, "score": 5})
    visits = read(frame.assign(state=states), diagnosis="state")
    learned = eligible(visits, "score", None)
    assert np.bincount(learned.person).tolist() == [3, 4, 2]
    assert len(visits.before_diagnosis().age) == 11  # the last two can still be scored


def test_a_risk_does_not_depend_on_who_else_is_in_the_file():
    frame = made_up_file(600, records=True, deaths=True)
    cohort = read(frame, **TIMED)
    model = dnb.RiskModel(HORIZON).fit(cohort)
    alone = [model.predict(read(frame[frame["id"] == one], **TIMED), 2) for one in range(12)]
    assert np.allclose(pd.concat(alone)["risk"], model.predict(cohort, 2)["risk"][:12])


def test_files_that_cannot_say_are_refused():
    with pytest.raises(dnb.InputError, match="`death_age`"):
        read(made_up_file(300, deaths=True), **FLAGGED, died="dead")
    with pytest.raises(dnb.InputError, match="last contact in `diagnosis_age`"):
        read(made_up_file(300, records=True).drop_duplicates("id"), **FLAGGED)


def test_the_simulator_s_outcomes_survive_the_rule():
    cohort = dnb.simulate_visits(2000, matched=False, dropout=True, death=True)
    frame = cohort.people.iloc[cohort.person].assign(age=cohort.age, score=cohort.age % 1)
    options = {"case": "case", "diagnosis_age": "end_age", "died": "died"}
    people = dnb.read_visits(frame, "subject", "age", "score", **options).people
    assert people["case"].equals(cohort.people["case"])
    assert np.isclose(people["end_age"], cohort.people["end_age"], atol=0.03).mean() > 0.99


@pytest.mark.parametrize("design", [{"missed": 0.1}, {"missed": 0.3}, {"interval": 2.5}])
def test_a_file_without_the_diagnosing_visits_is_not_taken_for_records(design):
    absent, present = (
        read(made_up_file(4000, dated="visit", diagnosing_row=row, **design), **FLAGGED)
        for row in (False, True)
    )
    assert absent.people.equals(present.people) and not absent.notes


@pytest.mark.parametrize("deaths", [False, True])
def test_one_visit_a_person_and_a_length_of_follow_up(deaths):
    frame = made_up_file(3000, records=True, deaths=deaths, contact="close", staggered=True)
    frame = frame.drop_duplicates("id").assign(followed=lambda rows: rows["end"] - rows["age"])
    timed = {"diagnosis_time": "followed", "time_unit": "years", "died": "dead"}
    visits = read(frame, case="case", **timed)
    assert np.allclose(visits.people["end_age"], frame["end"], atol=0.03)
    risks = dnb.RiskModel(HORIZON).fit(visits).predict(visits, 0)
    assert risks["risk"].mean() == pytest.approx(true_risk(deaths), abs=0.02)


def test_a_column_of_last_contacts_follows_the_same_rule():
    frame = made_up_file(600, records=True, contact="close")
    apart = frame.assign(end=frame["end"].where(frame["case"] == 1), contact=frame["end"])
    people = read(apart, **FLAGGED, last_contact_age="contact").people
    assert people.equals(read(frame, **FLAGGED).people)
    seen = made_up_file(2000, diagnosing_row=True, contact="close")
    unwatched = read(seen, diagnosis="state", last_contact_age="end").people
    assert unwatched.equals(read(seen, diagnosis="state").people)

"""A small made-up cohort with every kind of column, for the tests of reading."""

import numpy as np
import pandas as pd
import pytest

import dementia_nb as dnb

PERSON, VISIT = np.divmod(np.arange(120), 4)
IS_CASE, IS_DEAD = PERSON % 3 == 0, PERSON % 6 == 1
ENTRY = 66.25 + PERSON / 2
COHORT = pd.DataFrame(
    {
        "id": PERSON + 1,
        "visit": [f"v{visit}" for visit in VISIT],
        "entry": ENTRY,
        "age": ENTRY + 2 * VISIT,
        "elapsed": 24 * VISIT,
        "seen": [f"{2001 + 2 * v}-06-{13 + p % 15}" for p, v in zip(PERSON, VISIT, strict=True)],
        "sex": np.where(PERSON % 2, "F", "M"),
        "school": 8 + PERSON % 9,
        "recall": 3 + (7 * PERSON + VISIT) % 12,
        "state": (IS_CASE & (VISIT == 3)).astype(int),
        "case": IS_CASE.astype(int),
        "onset": ENTRY + 6,
        "death": np.where(IS_DEAD, ENTRY + 7, np.nan),
        "buried": [f"2008-06-{13 + p % 15}" if p % 6 == 1 else None for p in PERSON],
    }
)
OPTIONS = {"subject": "id", "age": "age", "scores": "recall", "covariates": "school"}
OPTIONS |= {"case": "case", "diagnosis_age": "onset", "death_age": "death"}
BY_VISIT = {"case": None, "diagnosis_age": None, "diagnosis": "state"}
DATED = BY_VISIT | {"age": None, "date": "seen", "baseline_age": "entry"}
DATED |= {"death_age": None, "death_date": "buried"}
TIMED = {"age": None, "time": "elapsed", "time_unit": "months", "baseline_age": "entry"}

CLINIC = pd.DataFrame(
    {
        "ID": [f"P{person:02}" for person in range(40)],
        "story": 5 + np.arange(40) * 7 % 15,
        "animals": 9 + np.arange(40) * 5 % 17,
        "trails": 40 + np.arange(40) * 11 % 53,
        "dx": ["MCI", "CN"] * 20,
    }
)
TESTS = ["story", "animals", "trails"]


def read(source=COHORT, **options):
    return dnb.read_visits(source, **OPTIONS | options)


def read_clinic(source=CLINIC, **options):
    return dnb.read_battery(source, **{"label": "dx", "impaired": "MCI"} | options)


def refusal(reader, *source, **options):
    with pytest.raises(dnb.InputError) as error:
        reader(*source, **options)
    return str(error.value)


def assert_right(visits, atol=1e-6):
    """The cohort is the one in COHORT."""
    assert np.array_equal(visits.person, PERSON)
    assert np.allclose(visits.age, COHORT["age"], rtol=0, atol=atol)
    assert visits.scores["recall"].tolist() == COHORT["recall"].tolist()
    assert visits.covariates["school"].tolist() == COHORT["school"][::4].tolist()
    people = visits.people
    assert people["sex"].tolist() == ["male", "female"] * 15
    assert np.array_equal(people["case"], IS_CASE[::4])
    assert np.array_equal(people["died"], IS_DEAD[::4])
    assert np.allclose(people["end_age"], (ENTRY + 6 + IS_DEAD)[::4], rtol=0, atol=atol)
    assert len(visits.before_diagnosis().age) == 110

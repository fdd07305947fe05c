"""Time is read as studies record it, and a time that cannot be right is refused by name."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from made_up_cohort import (
    BY_VISIT,
    COHORT,
    DATED,
    ENTRY,
    IS_CASE,
    IS_DEAD,
    TIMED,
    VISIT,
    assert_right,
    read,
    refusal,
)

import dementia_nb as dnb

DURATIONS = {
    "diagnosis_age": None,
    "diagnosis_time": "end",
    "death_age": None,
    "death_time": "gone",
}


@pytest.mark.parametrize(
    ("unit", "per_year"), [("days", 365.25), ("weeks", 365.25 / 7), ("months", 12), ("years", 1)]
)
@pytest.mark.parametrize(
    "clock",
    [TIMED, {"time": "elapsed"}, {}, {"age": None, "date": "seen", "baseline_age": "entry"}],
)
def test_times_since_entry(unit, per_year, clock):
    years = {"elapsed": 2 * VISIT, "end": 6, "gone": np.where(IS_DEAD, 7, np.nan)}
    frame = COHORT.assign(**{name: value * per_year for name, value in years.items()})
    assert_right(read(frame[::-1], **clock | DURATIONS | {"time_unit": unit}))


def test_time_counts_from_entry_even_if_the_first_visit_is_missing():
    assert read(COHORT[VISIT > 0], **TIMED).age[0] == ENTRY[0] + 2


def test_an_anniversary_is_a_whole_number_of_years():
    assert_right(read(**DATED), atol=1e-9)


def test_both_visits_around_the_onset_are_kept():
    frame = COHORT.assign(state=COHORT["state"].mask(COHORT.index == 2), death=ENTRY + 7)
    for onset, years in (("diagnosis", [6, 6]), ("midpoint", [4, 5])):
        people = read(frame, **BY_VISIT, onset=onset).people
        since_entry = people.filter(like="_age").sub(people["entry_age"], axis=0)
        assert since_entry["end_age"][[0, 3]].tolist() == years
        assert since_entry["last_clear_age"][[0, 1, 3]].tolist() == [2, 6, 4]
        assert since_entry["first_ill_age"].fillna(0)[[0, 1, 3]].tolist() == [6, 0, 6]
        assert (since_entry["death_age"] == 7).all() and not people["died"][0]
    first = read(COHORT.assign(onset=ENTRY + np.where(IS_CASE, 3, 6))).people.iloc[0]
    assert (first["last_clear_age"], first["first_ill_age"]) == (ENTRY[0] + 2, ENTRY[0] + 4)


@pytest.mark.parametrize("top", ["90+", ">=90", "90 or older"])
@pytest.mark.parametrize("clock", [{"date": "seen"}, {"time": "elapsed", "time_unit": "months"}])
def test_top_coded_ages_need_a_clock(top, clock):
    true_age = COHORT["age"] + 12
    frame = COHORT.assign(age=true_age.astype(object).mask(true_age >= 90, top), death=np.nan)
    visits = read(frame, **BY_VISIT | clock)
    assert np.allclose(visits.age, np.minimum(ENTRY + 12, 90) + 2 * VISIT)
    assert f"{(true_age >= 90).sum()} in age" in visits.notes[0]
    assert "top-coded ages" in refusal(read, frame, **BY_VISIT)


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ({"onset": np.where(IS_CASE, 6.5, np.nan)}, {}, ["'onset'", "`diagnosis_time`"]),
        ({"onset": 2400}, {}, ["'onset'", "`diagnosis_time`"]),
        ({"onset": np.where(COHORT["id"] == 1, 35, ENTRY + 6)}, {}, ["20 years before"]),
        ({"death": np.where(IS_DEAD, 7, np.nan)}, {}, ["'death'", "`death_time`"]),
        ({"age": 6 + 2 * VISIT}, {}, ["'age'", "between 18 and 125", "`time`"]),
        ({"entry": 6}, TIMED, ["'entry'", "between 18 and 125"]),
        ({}, TIMED | {"time_unit": None}, ["`time_unit`"]),
        ({}, TIMED | {"time_unit": "years"}, ["`time_unit`"]),
        ({}, TIMED | {"time_unit": "days"}, ["`time_unit`"]),
        ({}, {"time": "elapsed", "time_unit": "weeks"}, ["disagrees with the ages"]),
        ({"entry": COHORT["age"]}, TIMED, ["'entry' changes within a person"]),
        ({"end": 72, "gone": np.nan}, DURATIONS | {"time_unit": "days"}, ["'end'", "`time_unit`"]),
        (
            {"end": 72, "gone": np.where(IS_DEAD, ENTRY + 20, 99)},
            DURATIONS | TIMED,
            ["'gone' has 99"],
        ),
        ({"onset": "90+"}, {}, ["'onset' has top-coded ages"]),
    ],
)
def test_implausible_times(cells, options, expected):
    message = refusal(read, COHORT.assign(**cells), **options)
    assert all(words in message for words in expected), message


@pytest.mark.parametrize(
    ("extension", "display", "per_day"),
    [
        *(("dta", one, 1) for one in ("%td", "%tdDD/NN/CCYY", "%-tdMon_dd,_CCYY", "%dD_m_Y")),
        ("dta", "%tcDDmonCCYY_HH:MM", 86_400_000),
        *(("sav", one, 86_400) for one in ("ADATE8", "EDATE10", "SDATE10", "JDATE7", "DATETIME17")),
        *(("xpt", one, 1) for one in ("DATE9.", "MMDDYYS10.", "WORDDATE18.", "E8601DA10.")),
        *(("xpt", one, 86_400) for one in ("DATETIME19.", "E8601DT19.")),
    ],
)
def test_dates_in_any_display_format(extension, display, per_day, tmp_path):
    origin = np.datetime64("1582-10-14" if extension == "sav" else "1960-01-01")
    counts = {
        name: (pd.to_datetime(COHORT[name]).to_numpy("datetime64[D]") - origin)
        / np.timedelta64(1, "D")
        * per_day
        for name in ("seen", "buried")
    }
    write = getattr(pyreadstat, f"write_{extension.replace('xpt', 'xport')}")
    path = tmp_path / f"cohort.{extension}"
    write(COHORT.assign(**counts), path, variable_format=dict.fromkeys(counts, display))
    assert_right(read(path, **DATED))


def test_a_published_file_with_a_row_a_person_and_no_identifier(outside_file):
    path = outside_file("Paq1000.txt")
    times = {"case": "dementia", "diagnosis_age": "r", "died": "death", "death_age": "t"}
    people = dnb.read_visits(path, False, "e", "certif", **times, male=1).people
    assert (len(people), people["case"].sum(), people["death_age"].count()) == (1000, 186, 724)

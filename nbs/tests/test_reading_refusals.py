"""Bad input is refused with its column, its rows and a remedy, and without identifiers."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dementia_nb as dnb
from dementia_nb.cohorts.reading import tables
from dementia_nb.cohorts.sources import check_source, study_battery, study_visits

PERSON = np.arange(36) // 3
VISITS = pd.DataFrame(
    {
        "id": [f"SECRET{person}" for person in PERSON],
        "age": 70.5 + np.arange(36) % 3,
        "seen": [f"0{1 + row % 3}/04/2010" for row in range(36)],
        "sex": 1 + PERSON % 2,
        "mmse": 18 + np.arange(36) % 13,
        "dem": PERSON % 2,
        "onset": 75.0,
    }
)
OPTIONS = {"subject": "id", "age": "age", "scores": ["mmse"], "case": "dem"}
OPTIONS["diagnosis_age"] = "onset"
RANGE = pd.DataFrame({"name": ["mmse"], "min": 0, "max": 30})


def changed(frame, cells):
    "A copy with whole columns replaced, or with one cell given as (position, value)."
    frame = frame.astype(object)
    for name, cell in cells.items():
        rows, value = cell if isinstance(cell, tuple) else (slice(None), cell)
        frame.loc[rows, name] = value
    return frame


def refusal(read, frame, tmp_path, **options):
    "The message for a file whose first person is on row 4, below a title."
    path = tmp_path / "cohort.csv"
    path.write_text("Memory clinic\n\n" + frame.to_csv(index=False))
    with pytest.raises(dnb.InputError) as error:
        read(path, **options)
    assert "SECRET" not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ({}, {"scores": ["mmes"]}, "'mmes' for `scores`. Did you mean 'mmse'"),
        ({"mmse": (1, "SECRET1")}, {}, "'mmse' has text where a number belongs (row 5)"),
        ({"mmse": (1, "inf")}, {}, "infinite value (row 5)"),
        ({"mmse": (1, 31)}, {"dictionary": RANGE}, "range of 0 to 30 (row 5)"),
        ({"mmse": (1, 999)}, {}, "999, which often means missing and lies far above"),
        ({"mmse": (1, -9)}, {}, "-9, which often means missing and lies below"),
        ({"mmse": (1, "1,234")}, {}, "`decimal`"),
        ({"mmse": None}, {}, "'mmse' is empty"),
        ({"mmse": 30}, {}, "'mmse' has the same value for everyone"),
        ({"age": (1, 70.5)}, {}, "duplicates of one visit (rows 4, 5)"),
        ({"age": (1, 25_000)}, {}, "not between 0 and 125 (row 5)"),
        ({"dem": (1, 1)}, {}, "'dem' changes within a person (rows 4, 5, 6)"),
        ({"dem": (1, 2)}, {}, "`diagnosed`"),
        ({"dem": (slice(0, 2), -9)}, {"diagnosed": 1}, "there was dementia (rows 4, 5, 6)"),
        ({}, {"diagnosed": ["AD"]}, "never holds"),
        ({"onset": (slice(3, 5), None)}, {}, "without a time of diagnosis (rows 7, 8, 9)"),
        ({}, {"diagnosis_age": None}, "without a time of diagnosis"),
        ({"onset": 6.0}, {}, "length of follow-up"),
        ({"death": 60}, {"death_age": "death"}, "a death before a visit"),
        ({}, {"sex": "sex"}, "`female`"),
        ({"sex": (slice(0, 2), 9)}, {"female": 2}, "both `female` and `male`"),
        ({}, {"date": "seen"}, "`date_order`"),
        ({"seen": 40_271}, {"date": "seen"}, "not dates"),
        ({}, {"covariates": ["DEM"]}, "must not inform a prediction"),
        ({}, {"case": "id"}, "no other role"),
        ({}, {"diagnosis": "sex"}, "not both"),
        ({}, {"layout": "wide"}, "numbered columns"),
        ({}, {"sheet": 2}, "not a workbook"),
        ({"id": (1, "1.23E+11")}, {}, "a spreadsheet has rounded (row 5)"),
    ],
)
def test_visits(cells, options, expected, tmp_path):
    frame = changed(VISITS, cells)
    assert expected in refusal(dnb.read_visits, frame, tmp_path, **OPTIONS | options)


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ({"id": (3, "SECRET0")}, {}, "more than once (rows 4, 5)"),
        ({"id": (3, "SECRET0"), "dem": (3, 2)}, {"impaired": 1, "normal": 0}, "more than once"),
        ({"dem": 1}, {}, "single group"),
        ({"dem": None}, {}, "'dem' is empty"),
        ({"dem": (3, 2)}, {"impaired": 1}, "`normal`"),
        ({}, {"impaired": 1, "normal": [0, 1]}, "both groups"),
        ({}, {"features": ["mmse", "onset"]}, "'onset' has the same value"),
        ({}, {"features": ["mmse", "dem"]}, "is the `label`"),
        ({"mmse": (3, "ill")}, {"features": None}, "text where a number belongs (row 5)"),
        ({"mmse": "25 points"}, {"features": None}, "text where a number belongs"),
        ({}, {"dictionary": RANGE.assign(name="moca")}, "describes none"),
        ({}, {"dictionary": RANGE.assign(direction="sideways")}, "unknown direction"),
    ],
)
def test_battery(cells, options, expected, tmp_path):
    options = {"label": "dem", "features": ["mmse"]} | options
    assert expected in refusal(dnb.read_battery, changed(VISITS[::3], cells), tmp_path, **options)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "is empty"),
        ("id,age,mmse\n", "no rows"),
        ("SECRET1,70,28\nSECRET2,71,25\n", "has a header"),
        ("id,age,mmse\nSECRET1,70,5,28\nSECRET2,71\n", r"more or fewer cells \(rows 2, 3\)"),
        ('id,age,mmse,note\nSECRET1,70,28,"open\nSECRET2,71,25,\n', "quotation mark on line 2"),
        ("id,age,mmse,mmse\nSECRET1,70,28,27\n", "Columns 3 and 4"),
        ("PK\x03\x04\x00\x00", "not a text file"),
    ],
)
def test_broken_text(text, expected, tmp_path):
    path = tmp_path / "cohort.csv"
    path.write_text(text)
    with pytest.raises(dnb.InputError, match=expected) as error:
        dnb.read_visits(path, "id", "age", "mmse")
    assert "SECRET" not in str(error.value)


@pytest.mark.parametrize("extension", ["xlsx", "parquet", "sav", "dta", "sas7bdat", "xpt"])
def test_wrong_extension(extension, tmp_path):
    VISITS.to_csv(path := tmp_path / f"cohort.{extension}")
    with pytest.raises(dnb.InputError, match="not what its extension says"):
        dnb.read_visits(path, **OPTIONS)


def test_two_sheets_need_a_choice(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "cohort.xlsx") as book:
        VISITS.to_excel(book, sheet_name="All")
        VISITS[:6].to_excel(book, sheet_name="Pilot")
    with pytest.raises(dnb.InputError, match="`sheet`"):
        dnb.read_visits(path, **OPTIONS)
    for sheet in ("pilot", 2, "2"):
        assert len(dnb.read_visits(path, **OPTIONS, sheet=sheet).age) == 6


@pytest.mark.parametrize("unit", tables.LIMITS)
def test_limits(unit, tmp_path, monkeypatch):
    VISITS.to_csv(tmp_path / "cohort.csv")
    VISITS.to_parquet(tmp_path / "cohort.parquet")
    monkeypatch.setitem(tables.LIMITS, unit, 5)
    for path in tmp_path.iterdir():
        with pytest.raises(dnb.InputError, match=f"more than 5 {unit}"):
            dnb.read_visits(path, **OPTIONS)


def test_a_study_insists_on_sex_codes_and_two_groups():
    with pytest.raises(dnb.InputError, match="`female`"):
        study_visits({"data": VISITS, **OPTIONS})
    assert len(study_visits({"data": VISITS, "female": 1, **OPTIONS}).people) == 12
    with pytest.raises(dnb.InputError, match="single group"):
        study_visits({"data": VISITS, "female": 1, "sex": "male", **OPTIONS})
    with pytest.raises(dnb.InputError, match="`sex_column`"):
        study_battery({"data": VISITS[::3].drop(columns="sex"), "label": "dem", "sex": "male"})


@pytest.mark.parametrize(
    "parameters",
    [{"data": "nhanes"}, {"data": 3}, {"decimal": ";"}, {"data": __file__}, {"layout": "nacc"}],
)
def test_a_source_is_checked_without_reading_it(parameters):
    with pytest.raises(dnb.InputError):
        check_source(parameters, "visits")


CELLS = st.sampled_from([None, "", "x", "yes", 0, 1, -9, 1e308, "1,5", "2010-01-01", True, (1,)])


@given(st.dictionaries(st.sampled_from(list(VISITS)), CELLS, max_size=3), st.integers(1, 36))
def test_any_damage_is_read_or_refused(cells, rows):
    frame = VISITS.astype(object)
    for name, cell in cells.items():
        frame[name] = [cell] * rows + frame[name].tolist()[rows:]
    with contextlib.suppress(dnb.InputError):
        visits = dnb.read_visits(frame, **OPTIONS)
        assert np.isfinite(visits.age).all() and visits.flow.steps[-1][1] == len(visits.age)
    with contextlib.suppress(dnb.InputError):
        battery = dnb.read_battery(frame[::3], "dem")
        assert 0 < battery.impaired.sum() < len(battery.scores)

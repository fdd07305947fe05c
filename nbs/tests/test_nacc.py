"""NACC's file: its codes, its two layouts and its form versions."""

import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import dementia_nb as dnb
from dementia_nb.cohorts.nacc.file import read_columns, stream_csv
from dementia_nb.cohorts.sources import study_visits


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return dnb.write_simulated_nacc(tmp_path_factory.mktemp("nacc") / "newer.csv", 1500, 200)


@pytest.fixture(scope="module")
def nacc(path):
    return dnb.read_nacc(path)


@pytest.fixture
def frame(path):
    return pd.read_csv(path)


def assert_same(one, other):
    for field in ("rows", "scores", "reasons"):
        assert_frame_equal(*(getattr(n, field).reset_index(drop=True) for n in (one, other)))


@given(
    rows=st.lists(st.lists(st.text('ab,"\n 1', max_size=30), min_size=5, max_size=5), min_size=1),
    positions=st.sets(st.integers(0, 4), min_size=1).map(sorted),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_reading_columns_agrees_with_the_csv_module(tmp_path_factory, rows, positions, line_end):
    path, rows = tmp_path_factory.getbasetemp() / "columns.csv", [*rows, list("abcde")]
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator=line_end).writerows(["ABCDE", *rows])
    expected = [[row[position] for position in positions] for row in rows]
    assert read_columns(path, 5, positions).to_numpy().tolist() == expected


def test_stray_quotes_and_blank_lines_lose_no_row(tmp_path):
    path = tmp_path / "stray.csv"
    path.write_text('NACCID,NOTE,NACCVNUM,VEG\nA,5" tall,1,9\n\nB,6" tall,1,8\n')
    nacc = dnb.read_nacc(path)
    assert nacc.scores["VEG"].to_dict() == {2: 9, 4: 8}
    assert nacc.flow.steps == (("Read", 3, 2), ("Empty row", 2, 2))


@pytest.mark.parametrize("rows", ['A,"open,1,9,x\nB,,1,8,y\n', 'A,,1,9,"open\nB,,1,8,y\n'])
def test_an_unclosed_quote_is_refused(tmp_path, rows):
    (tmp_path / "open.csv").write_text(f"NACCID,NOTE,NACCVNUM,VEG,LAST\n{rows}")
    with pytest.raises(dnb.InputError, match="quotation mark on line 2"):
        dnb.read_nacc(tmp_path / "open.csv")


def test_cohorts_acknowledge_nacc_and_stay_private(frame):
    nacc = dnb.read_nacc(frame.assign(NACCID=frame["NACCID"].str.replace("SIMULATED", "NACC")))
    for cohort in (nacc.battery(equal_groups=True), nacc.visits()):
        assert "from NACC" in cohort.notes[-1] and "NIA/NIH U24 AG072122" in cohort.notes[-1]
        assert cohort.source == dnb.Source("NACC", simulated=False, credit="")


def test_layouts_and_resaved_copies_agree(path, nacc, frame, tmp_path):
    assert stream_csv(path, ["NACCID"]) is not None
    older = dnb.write_simulated_nacc(tmp_path / "older.csv", 1500, layout="older")
    resaved = frame.sample(frac=1, random_state=0).rename(columns=str.lower)
    resaved.to_csv(tmp_path / "resaved.csv", sep=";", decimal=",", encoding="utf-16")
    resaved.to_csv(tmp_path / "quoted.csv", quoting=csv.QUOTE_ALL, encoding="utf-8-sig")
    for other in (older, frame, tmp_path / "resaved.csv", tmp_path / "quoted.csv"):
        assert_same(dnb.read_nacc(other), nacc)
    assert nacc.source.simulated


def test_a_truncated_file_is_refused(path, tmp_path):
    (tmp_path / "cut.csv").write_bytes(path.read_bytes()[:-150])
    with pytest.raises(dnb.InputError, match=r"fewer cells \(row 1501\)"):
        dnb.read_nacc(tmp_path / "cut.csv")


def test_the_writer_overwrites_nothing(path):
    with pytest.raises(dnb.InputError, match="new file"):
        dnb.write_simulated_nacc(path, 100)


def test_codes_are_masked_by_each_variable_and_keep_their_reason(frame):
    frame.loc[:3, ["TRAILA", "ANIMALS", "WAIS"]] = np.array([[96, 996, 88, 151]] * 3).T
    nacc = dnb.read_nacc(frame)
    assert nacc.scores["TRAILA"][:4].fillna(-1).tolist() == [96, -1, 88, -1]
    assert nacc.scores["WAIS"].iloc[2] == 88
    assert nacc.reasons["ANIMALS"][:4].tolist() == ["cognitive"] * 2 + ["out of range"] * 2
    assert (nacc.scores.isna() == nacc.reasons.notna()).all(axis=None)
    assert nacc.missing().loc["LOGIMEM", "not collected"] == (frame["LOGIMEM"] == -4).sum()


@pytest.mark.parametrize(
    ("label", "column", "codes"), [("cdr", "CDRGLOB", (0, 0.5)), ("diagnosis", "NACCUDSD", (1, 3))]
)
def test_the_battery_is_one_set_of_tests_at_baseline(nacc, frame, label, column, codes):
    battery = nacc.battery(label)
    expected = frame[frame[column].isin(codes)].query("NACCVNUM == 1 and FORMVER >= 3")
    assert battery.people["subject"].tolist() == expected["NACCID"].tolist()
    assert battery.impaired.tolist() == (expected[column] == codes[1]).tolist()
    assert not (expected[list(battery.scores)] == -4).any(axis=None)
    assert "of version 2" in battery.notes[1] and battery.flow.steps[0][1] == 1500


def test_named_features_choose_the_battery(nacc):
    battery = nacc.battery(features=["animals", "LOGIMEM"], equal_groups=True)
    assert set(battery.batches["version"]) <= {"1", "2"} and battery.impaired.mean() == 0.5


def test_a_telephone_visit_is_not_imputed(frame):
    phoned = frame["NACCID"].isin(frame["NACCID"].unique()[::10])
    frame.loc[phoned, frame.filter(regex="^TRAIL|^UDSBEN").columns] = -4
    nacc = dnb.read_nacc(frame)
    for tests in ("largest", "common"):
        battery = nacc.battery(tests=tests)
        assert "TRAILB" in battery.scores
        assert not battery.people["subject"].isin(frame["NACCID"][phoned]).any()


def test_visits_and_outcomes():
    frame = pd.DataFrame(
        {
            "NACCID": list("AAABBBCCDD"),
            "NACCVNUM": [1, 2, 3, 1, 2, 3, 1, 2, 1, 2],
            "VISITYR": [2010, 2012, 2014] * 2 + [2010, 2012] * 2,
            "NACCUDSD": [1, 4, 4, 3, 3, 4, 1, 1, 1, 1],
            "NACCALZD": [8, 1, 1, 0, 0, 0, 8, 8, 8, 8],
            "NACCYOD": [2015] * 6 + [2013] * 2 + [2020] * 2,
            "ANIMALS": [20, 12, 96, 18, 17, 11, 22, 23, 25, 24],
        }
    ).assign(VISITMO=7, VISITDAY=1, BIRTHYR=1940, BIRTHMO=7, SEX=2, EDUC=99)
    nacc = dnb.read_nacc(frame)
    people = nacc.visits(scores=["ANIMALS"]).people
    assert people["case"].tolist() == [1, 1, 0, 0]
    assert people["died"].tolist() == [False, False, True, False]
    assert np.allclose(people["end_age"], [72, 74, 73, 72], atol=0.05)
    alzheimer = nacc.visits(label="alzheimer")
    assert alzheimer.people["case"].tolist() == [1, 0, 0, 0] and len(alzheimer.age) == 9
    assert not alzheimer.people["died"][1]
    with pytest.raises(dnb.InputError, match="CDRGLOB"):
        nacc.battery()
    with pytest.raises(dnb.InputError, match=r"repeats a person's visit \(rows 1, 11\)"):
        dnb.read_nacc(pd.concat([frame, frame[:1]]))


def test_own_minutes_and_a_study(path):
    own = pd.DataFrame({"name": ["animals"], "minutes": [9]})
    tests = dnb.read_nacc(path, dictionary=own).dictionary
    assert tests.loc[["ANIMALS", "VEG"], "minutes"].tolist() == [9, 9]
    assert tests.loc["ANIMALS", "test"] == "Category Fluency"
    visits = study_visits(
        {"data": str(path), "layout": "nacc", "scores": ["TRAILB"], "sex": "male"}
    )
    assert list(visits.scores) == ["TRAILB"] and set(visits.people["sex"]) == {"male"}


@pytest.fixture(scope="module")
def recent(tmp_path_factory):
    path = tmp_path_factory.mktemp("nacc") / "recent.csv"
    return pd.read_csv(dnb.write_simulated_nacc(path, 1200, version_4=True))


@pytest.mark.parametrize(
    ("features", "tests"),
    [
        (["REY1REC", "REYDINT"], "largest"),
        (["CERAD1REC", "CERADJ6INT"], "largest"),
        (["REY1REC", "CERAD1INT"], "largest"),
        (["REY1REC", "CERAD1INT"], "common"),
    ],
)
def test_the_word_list_that_was_not_sat_is_never_imputed(recent, features, tests):
    baseline = recent.query("NACCVNUM == 1").set_index("NACCID")
    battery = dnb.read_nacc(recent).battery(features=features, tests=tests)
    lists = battery.scores.filter(regex="^REY|^CERAD")
    sat = baseline[list(lists)].lt(88).all(axis=1) & baseline["CDRGLOB"].le(0.5)
    assert lists.shape[1] and lists.notna().all(axis=None)
    assert battery.people["subject"].tolist() == baseline.index[sat].tolist()


def test_a_refused_word_list_was_sat(recent):
    frame = recent.copy()
    row = frame.query("NACCVNUM == 1 and REY1REC < 88 and CDRGLOB == 0").index[0]
    frame.loc[row, ["REY1REC", "REY2REC"]] = 98, 88
    battery = dnb.read_nacc(frame).battery(features=["REY1REC", "REY2REC", "TRAILBLI", "VEG"])
    assert frame.loc[row, "NACCID"] in battery.people["subject"].tolist()


# The cells to write at a person's second visit, and the column that is then blamed.
FAULTS = {
    "no visit number": ({"NACCVNUM": ""}, "NACCVNUM"),
    "repeated visit": ({"NACCVNUM": "1"}, "NACCVNUM"),
    "another birth": ({"BIRTHYR": "1901"}, "BIRTHYR"),
    "not a date": ({"VISITDATE": "2012-13-45"}, "VISITDATE"),
    "before the first visit": ({"VISITDATE": "2001-01-01"}, "VISITDATE"),
    "too old": ({"VISITDATE": "2150-01-01"}, "BIRTHYR"),
    "text in a score": ({"ANIMALS": "about 12"}, "ANIMALS"),
    "text in a rating": ({"CDRGLOB": "mild"}, "CDRGLOB"),
    "undated dementia": ({"VISITDATE": "", "NACCUDSD": "4"}, "NACCUDSD"),
    "early death": ({"NACCYOD": "2001"}, "NACCYOD"),
}


@pytest.mark.parametrize(("cells", "column"), FAULTS.values(), ids=FAULTS)
def test_one_inconsistent_person_is_left_out_but_many_are_refused(frame, cells, column):
    frame, second = frame.astype(str), frame.index[frame["NACCVNUM"] == 2]
    others = frame[frame["NACCID"] != frame.loc[second[0], "NACCID"]]
    frame.loc[second[0], list(cells)] = list(cells.values())
    visits, expected = (dnb.read_nacc(rows).visits() for rows in (frame, others))
    assert_frame_equal(visits.people, expected.people)
    assert_frame_equal(visits.scores, expected.scores)
    step = visits.flow.table().iloc[1]
    assert step["step"].startswith(f"Inconsistent: {column} ") and step["people dropped"] == 1
    assert step["rows dropped"] == len(frame) - len(others)

    frame.loc[second, list(cells)] = list(cells.values())
    with pytest.raises(dnb.InputError, match=f"^Column '{column}' .* too many to leave out"):
        dnb.read_nacc(frame).visits()


def test_two_visits_on_one_day_are_inconsistent(frame):
    row = frame.query("NACCVNUM == 2").index[0]
    frame.loc[row, "VISITDATE"] = frame.loc[row - 1, "VISITDATE"]
    frame.loc[[row - 1, row], "ANIMALS"] = 10, 20
    step = dnb.read_nacc(frame).visits().flow.table().iloc[1]
    assert "ANIMALS" in step["step"] and step["people dropped"] == 1


@pytest.mark.parametrize("label", ["diagnosis", "alzheimer", "cdr"])
def test_planted_faults_are_counted_under_the_layouts_own_names(tmp_path, label):
    path = dnb.write_simulated_nacc(tmp_path / "older.csv", 1500, layout="older", inconsistent=10)
    visits = dnb.read_nacc(path).visits(label=label)
    flow = visits.flow.table()
    faults = flow[flow["step"].str.startswith("Inconsistent")]
    blamed = dict(zip(faults["step"].str.split().str[1], faults["people dropped"], strict=True))
    assert blamed == dict.fromkeys(["NACCVNUM", "SEX", "BIRTHYR", "VISITYR", "NACCYOD"], 2)
    assert visits.flow.steps[-1][1:] == (len(visits.age), len(visits.people))
    assert (flow[["rows dropped", "people dropped"]] >= 0).all(axis=None)


def test_dates_in_an_unknown_order_are_refused_not_dropped(frame):
    frame["VISITDATE"] = pd.to_datetime(frame["VISITDATE"]).dt.strftime("05/%m/%Y")
    with pytest.raises(dnb.InputError, match="date_order"):
        dnb.read_nacc(frame)
    assert len(dnb.read_nacc(frame, date_order="dmy").rows) == len(frame)

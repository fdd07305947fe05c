"""A file as people save it gives the same cohort as a clean one."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import dementia_nb as dnb
from dementia_nb.cohorts.public import paquid_frame
from dementia_nb.cohorts.reading.people import identifier_key
from dementia_nb.cohorts.sources import study_battery, study_visits

OPTIONS = {
    "subject": "id",
    "age": "age",
    "scores": ["recall", "speed"],
    "covariates": ["site", "smoker"],
    "case": "dem",
    "diagnosis_age": "onset",
}
DATED = OPTIONS | {"age": None, "date": "seen", "birth_date": "born"}
DATED |= {"diagnosis_age": None, "diagnosis_date": "told"}
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, sep="\t"),
    "XLSX": lambda frame, path: frame.to_excel(path, startrow=2, startcol=1, engine="openpyxl"),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
}


def calendar_years(dates):
    return dates.year + (dates.map(lambda day: day.replace(year=2001)).day_of_year - 1) / 365


def made_up_visits(people=12):
    rng = np.random.default_rng(0)
    person, visit = np.divmod(np.arange(3 * people), 3)
    born = pd.Timestamp("1931-01-14") + pd.to_timedelta(person * 111, "D")
    seen = pd.Timestamp("2005-02-20") + pd.to_timedelta(visit * 700 + person, "D")
    age = (calendar_years(seen) - calendar_years(born)).round(4)
    diagnosed = person % 3 == 0
    return pd.DataFrame(
        {
            "id": [f"{number + 1:03}" for number in person],
            "age": age,
            "seen": seen.date,
            "born": born.date,
            "sex": np.where(person % 2, "female", "male"),
            "site": np.where(person % 4, "Orléans", "Lyon"),
            "smoker": (person % 5 == 0).astype(int),
            "recall": np.where(person + visit == 7, np.nan, rng.integers(0, 16, len(person))),
            "speed": rng.normal(size=len(person)).round(3),
            "dem": diagnosed.astype(int),
            "onset": np.where(diagnosed, age[3 * person + 2], np.nan),
            "told": np.where(diagnosed, seen.date[3 * person + 2], None),
        }
    )


CLEAN = made_up_visits()
EXPECTED = dnb.read_visits(CLEAN, **OPTIONS)


def assert_same(visits, expected=EXPECTED):
    assert np.array_equal(visits.person, expected.person)
    assert np.allclose(visits.age, expected.age, atol=1e-3, rtol=0)
    for field in ("scores", "people", "covariates"):
        assert_frame_equal(getattr(visits, field), getattr(expected, field), atol=1e-3)
    assert len(visits.before_diagnosis().age) == len(expected.before_diagnosis().age)


def test_clean_frame_is_read_as_written_and_left_alone():
    before = CLEAN.copy(deep=True)
    visits = dnb.read_visits(CLEAN, **OPTIONS)
    assert_frame_equal(CLEAN, before)
    assert_frame_equal(visits.scores, CLEAN[["recall", "speed"]])
    assert visits.people["subject"].tolist() == sorted(set(CLEAN["id"]))
    assert visits.people["end_age"].tolist() == CLEAN["age"][2::3].tolist()
    assert len(visits.before_diagnosis().age) == len(CLEAN) - 4


@pytest.mark.parametrize("extension", WRITERS)
def test_every_format_with_ages_and_with_dates(extension, tmp_path):
    path = tmp_path / f"cohort.{extension}"
    WRITERS[extension](CLEAN, path)
    path.chmod(0o444)
    saved = path.read_bytes()
    assert_same(dnb.read_visits(path, **OPTIONS))
    assert_same(dnb.read_visits(str(path), **DATED))
    assert path.read_bytes() == saved


def test_sas7bdat():
    # Two made-up people, written by the ReadStat command-line tool.
    path = Path(__file__).with_name("visits.sas7bdat")
    visits = dnb.read_visits(path, "id", "age", "recall", diagnosis="dementia")
    assert visits.age.tolist() == [70, 72.5, 81, 83]
    assert visits.scores["recall"].fillna(-1).tolist() == [9, 0, 8, -1]
    assert visits.people["subject"].tolist() == ["007", "012"]


@pytest.mark.parametrize("extension", WRITERS)
def test_paquid_in_every_format(extension, outside_file, tmp_path):
    outside_file("paquid.rda")
    path = tmp_path / f"paquid.{extension}"
    WRITERS[extension](paquid_frame().astype(float).reset_index(drop=True), path)
    named = {"subject": "ID", "scores": ["BVRT", "MMSE", "IST"], "covariates": ["male", "CEP"]}
    visits = study_visits({"data": str(path), "case": "dem", "diagnosis_age": "agedem", **named})
    assert_same(visits, dnb.load_paquid())


@given(
    marks=st.sampled_from([",.", ";,", ";.", "\t,", "\t.", "|.", ",,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    gap=st.sampled_from(["", "NA", ".", "n/a", " "]),
    title=st.sampled_from(["", "Cohort export, by age\n\n", "sep=;\n"]),
    footer=st.sampled_from(["", "\n\n", "Exported on Monday\n"]),
    yes_no=st.sampled_from([("0", "1"), ("no", "Yes"), ("FALSE", "TRUE"), ("N", "y ")]),
    date_format=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d%b%Y", "%d.%m.%Y %H:%M"]),
    rename=st.sampled_from([str, str.upper, " {} ".format]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    seed=st.integers(0, 99),
)
def test_any_mix_of_habits(
    marks,
    encoding,
    gap,
    title,
    footer,
    yes_no,
    date_format,
    rename,
    line_end,
    seed,
    tmp_path_factory,
):
    frame = CLEAN.assign(
        **{name: pd.to_datetime(CLEAN[name]) for name in ("seen", "born", "told")},
        **{name: np.take(yes_no, CLEAN[name]) for name in ("dem", "smoker")},
        sex=CLEAN["sex"].map(rename),
    )
    frame = frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    text = frame.rename(columns=rename).to_csv(
        index=False, sep=marks[0], decimal=marks[1], na_rep=gap, date_format=date_format
    )
    path = tmp_path_factory.mktemp("habits") / "cohort.csv"
    path.write_text(title + text + footer, encoding=encoding, newline=line_end)
    assert_same(dnb.read_visits(path, **OPTIONS))
    visits = dnb.read_visits(path, **DATED)
    assert_same(visits)
    flow = visits.flow.table()
    assert flow["rows left"].iloc[0] - flow["rows dropped"].sum() == len(visits.age)


@given(st.lists(st.text("0123456789Ab-=é", min_size=1, max_size=22), min_size=1, max_size=6))
def test_identifiers_come_back_as_given(tmp_path_factory, identifiers):
    identifiers = list({identifier_key(one): one for one in identifiers}.values())
    path = tmp_path_factory.mktemp("identifiers") / "new.csv"
    pd.DataFrame({"id": identifiers, "age": 70, "recall": 5}).to_csv(path, index=False)
    subjects = dnb.read_visits(path, "id", scores="recall").people["subject"]
    assert sorted(map(str, subjects)) == sorted(identifiers)


def test_r_table_with_row_names(tmp_path):
    path = tmp_path / "cohort.txt"
    CLEAN.to_csv(path, sep=" ", index_label=False, na_rep="NA")
    assert_same(dnb.read_visits(path, **OPTIONS))


def test_merged_cells_and_a_row_of_totals(tmp_path):
    path = tmp_path / "cohort.xlsx"
    totals = pd.DataFrame({"id": ["Mean"], "age": [75.0], "recall": [7.5]})
    pd.concat([CLEAN, totals]).set_index(["id", "age"]).to_excel(path, merge_cells=True)
    assert_same(dnb.read_visits(path, **OPTIONS))


@pytest.mark.parametrize("pattern", ["{}{}", "{}_{}", "{}.v{}", "wave{1}_{0}"])
def test_one_row_per_person(pattern):
    varying = ["age", "recall", "speed"]
    wide = CLEAN.assign(visit=CLEAN.index % 3 + 9).pivot(index="id", columns="visit")[varying]
    wide.columns = [pattern.format(*name) for name in wide.columns]
    wide = wide.join(CLEAN.drop(columns=varying).groupby("id").first())
    wide.loc["never seen", "site"] = "Lyon"
    visits = dnb.read_visits(wide, **OPTIONS)
    assert_same(visits)
    assert visits.flow.table()["people dropped"].sum() == 1


def test_a_missing_code_in_the_outcome_is_no_outcome():
    frame = CLEAN.assign(dem=CLEAN["dem"].mask(CLEAN["id"] == "002", -9))
    people = dnb.read_visits(frame, **OPTIONS, missing_codes=-9).people
    assert people["case"][:3].fillna(-1).tolist() == [1, -1, 0]


def test_baseline_age_two_digit_years_and_a_diagnosis_at_each_visit():
    frame = CLEAN.assign(
        first=CLEAN.groupby("id")["age"].transform("min"),
        state=np.where(
            CLEAN["age"] == CLEAN["onset"], "AD", np.where(CLEAN.index % 2, "MCI", "CN")
        ),
    )
    assert_same(dnb.read_visits(frame, **DATED | {"birth_date": None, "baseline_age": "first"}))
    per_visit = {"case": None, "diagnosis_age": None, "diagnosis": "state", "diagnosed": "ad"}
    assert_same(dnb.read_visits(frame, **OPTIONS | per_visit))
    short = {name: pd.to_datetime(frame[name]).dt.strftime("%d/%m/%y") for name in ("seen", "born")}
    assert_same(dnb.read_visits(frame.assign(**short), **DATED, date_order="dmy"))
    old = pd.DataFrame({"id": [1], "seen": "15/01/10", "born": "15/01/15", "recall": 3})
    dates = {"date": "seen", "birth_date": "born", "date_order": "dmy"}
    assert dnb.read_visits(old, "id", scores="recall", **dates).age == pytest.approx(95, abs=0.01)


def test_a_visit_on_the_day_of_diagnosis_never_precedes_it():
    whole_years = CLEAN.assign(age=np.floor(CLEAN["age"]))
    single = CLEAN.assign(age=CLEAN["age"].astype("float32"))
    for visits in (
        dnb.read_visits(whole_years, **DATED | {"birth_date": None, "age": "age"}),
        dnb.read_visits(single, **OPTIONS),
    ):
        assert len(visits.before_diagnosis().age) == len(CLEAN) - 4


def test_death_counts_only_without_a_diagnosis():
    death = CLEAN["age"][5] + 1
    frame = CLEAN.assign(death=np.where(CLEAN["id"] <= "002", death, np.nan))
    people = dnb.read_visits(frame, **OPTIONS, death_age="death").people
    assert people["died"].tolist() == [False, True] + [False] * 10
    assert people["end_age"][:2].tolist() == [CLEAN["onset"][0], death]
    flagged = dnb.read_visits(frame.assign(dead=frame["death"].notna()), **OPTIONS, died="dead")
    assert flagged.people["died"].equals(people["died"])


def test_covariates_never_come_from_a_later_visit():
    frame = CLEAN.assign(smoker=np.where(CLEAN.index % 3, CLEAN["dem"], 0.0))
    frame.loc[0, "smoker"] = np.nan
    smoker = dnb.read_visits(frame[::-1], **OPTIONS).covariates["smoker"]
    assert np.isnan(smoker[0]) and (smoker[1:] == 0).all()


def test_the_flow_accounts_for_every_row_and_person():
    extra = [
        CLEAN[:2],
        CLEAN[:1].assign(id=None),
        CLEAN[3:4].assign(id="099", age=np.nan),
        pd.DataFrame(index=[0]),
    ]
    visits = dnb.read_visits(pd.concat([CLEAN, *extra]), **OPTIONS)
    assert_same(visits)
    assert visits.flow.steps == (
        ("Read", 41, 13),
        ("Empty row", 40, 13),
        ("No identifier", 39, 13),
        ("Duplicate of another row", 37, 13),
        ("No age or date", 36, 12),
    )


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_and_declared_missing_values(write, tmp_path):
    frame = CLEAN.assign(
        sex=np.where(CLEAN["sex"] == "female", 1, 2),
        dem=2 - CLEAN["dem"],
        site=np.where(CLEAN["site"] == "Lyon", 3, 7),
    )
    labels = {"sex": {1: "Female", 2: "Male"}, "dem": {1: "Yes", 2: "No"}}
    labels["site"] = {3: "Lyon", 7: "Orléans"}
    if write is pyreadstat.write_sav:
        path, gap, declared = tmp_path / "a.sav", 99, {"missing_ranges": {"recall": [99]}}
    else:
        path, gap, declared = tmp_path / "a.dta", "a", {"missing_user_values": {"recall": ["a"]}}
    frame["recall"] = [gap if np.isnan(score) else score for score in frame["recall"]]
    write(frame, path, variable_value_labels=labels, **declared)
    assert_same(dnb.read_visits(path, **OPTIONS))
    assert_same(dnb.read_visits(path, **OPTIONS, diagnosed="1", female=1))


def test_options_match_as_text_or_as_numbers():
    frame = CLEAN[::3].assign(cdr=[0, 0.5, 1] * 4, sex=[1, 2] * 6)
    for impaired, normal, female in ((0.5, 0, 2), (["0.5"], "0", "2"), ("0,5", [0.0], 2.0)):
        battery = dnb.read_battery(frame, "cdr", impaired, ["speed"], normal=normal, female=female)
        assert battery.impaired.tolist() == [False, True] * 4
        assert battery.people["sex"][:2].tolist() == ["male", "female"]
        assert battery.flow.steps[-1] == ("In neither group", 8, 8)


def test_unnamed_features_leave_out_what_would_mislead():
    simulated = dnb.simulate_battery(60)
    scores = simulated.scores[["ANIMALS", "TRAILB"]]
    frame = scores.assign(
        dx=np.where(simulated.impaired, "MCI", "normal"),
        dx_code=simulated.impaired + 1,
        row=range(60),
        record_id=np.arange(60) * 7,
        Age=simulated.people["age"],
        site=np.arange(60) % 3,
        blank=np.nan,
        remark="seen",
    )
    battery = dnb.read_battery(frame, label="dx", impaired=["MCI"])
    assert_frame_equal(battery.scores, scores)
    assert battery.people["age"].tolist() == simulated.people["age"].tolist()
    assert all(name in " ".join(battery.notes) for name in ("ANIMALS", "dx_code", "blank"))


def test_a_dictionary_decides_what_is_a_code(tmp_path):
    frame = pd.DataFrame({"dx": [0, 1] * 3, "trails": [30, 35, 99, 40, 996, 38]})
    frame["recall"] = [9, 99, 8, 4, 7, 5]
    path = tmp_path / "tests.csv"
    path.write_text("Name;Range;Direction;Missing codes\nTrails;0-300;lower;995, 996\n")
    battery = dnb.read_battery(
        frame, "dx", features=["trails", "recall"], dictionary=path, missing_codes=[99]
    )
    assert battery.scores.isna().sum().tolist() == [1, 1] and battery.scores["trails"].max() == 99
    assert not battery.dictionary.loc["trails", "higher_is_better"]


def test_washington_university(outside_file):
    path = str(outside_file("washu_adrc_al.csv"))
    groups = pd.read_csv(path).dropna(thresh=2)["group"].value_counts()
    battery = study_battery({"data": path, "label": "group", "impaired": ["D0"], "normal": ["D-"]})
    assert np.bincount(battery.impaired).tolist() == [groups["D-"], groups["D0"]]
    assert battery.scores.shape[1] == 14 and battery.flow.steps[0] == ("Read", 118, 118)
    both = dnb.read_battery(path, label="group", impaired=["D0", "D+"])
    assert both.impaired.sum() == groups["D0"] + groups["D+"]
    with pytest.raises(dnb.InputError, match="`normal`"):
        dnb.read_battery(path, label="group", impaired=["D0"])


def test_a_covariate_is_recoverable_whoever_else_is_in_the_file():
    answers = {"001": "yes", "002": "no"}
    frame = CLEAN.assign(smoker=CLEAN["id"].map(answers).fillna("unsure"))
    for rows in (frame, frame[frame["id"].isin(answers)]):
        visits = dnb.read_visits(rows, **OPTIONS)
        assert visits.covariate_text("smoker")[:2].tolist() == ["yes", "no"]
        assert visits.covariate_numbers("smoker")[:2].tolist() == [1, 0]

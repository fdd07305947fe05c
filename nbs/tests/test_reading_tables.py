"""People, sheets, headers and files are read whole, or refused."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
from made_up_cohort import (
    CLINIC,
    COHORT,
    DATED,
    PERSON,
    TESTS,
    VISIT,
    assert_right,
    read,
    read_clinic,
    refusal,
)

import dementia_nb as dnb

FACTS = ["entry", "sex", "school", "case", "onset", "death", "buried"]
PEOPLE = COHORT[["id", *FACTS]].drop_duplicates()
SESSIONS = COHORT[["id", "visit", "age", "seen", "state"]]
RECALL = COHORT[["id", "visit", "recall"]]


@pytest.mark.parametrize("spellings", [("{}", "{:04}"), ("{:03}", "{}.0"), ("P{}", "p{:02} ")])
def test_one_identifier_spelt_two_ways(spellings):
    ids = [
        spellings[int(visit == 1)].format(one)
        for one, visit in zip(COHORT["id"], VISIT, strict=True)
    ]
    visits = read(COHORT.assign(id=ids))
    assert_right(visits)
    assert visits.people["subject"][0] == spellings[0].format(1)


@pytest.mark.parametrize("name", ["record_id", "NACCID", "Study no", "Participant", "MRN", "eid"])
@pytest.mark.parametrize("features", [None, TESTS])
def test_repeated_people_under_any_usual_name(name, features):
    frame = CLINIC.assign(**{name: ["0012", *map(str, range(1, 40))]})
    assert "more than once" in refusal(read_clinic, frame, features=features)


def test_facts_on_an_enrolment_row():
    frame = pd.concat([PEOPLE, COHORT.drop(columns=FACTS)]).sort_values("id", kind="stable")
    for rows in (frame, frame.sample(frac=1, random_state=0)):
        visits = read(rows, **DATED)
        assert_right(visits)
        assert visits.flow.steps[-1] == ("Enrolment row, whose facts are kept", 120, 30)


def test_an_undated_row_at_the_end_is_no_enrolment_row():
    frame = COHORT.assign(school=COHORT["school"].mask(PERSON == 0))
    closing = pd.DataFrame({"id": [1], "school": [12]})
    assert np.isnan(read(pd.concat([frame, closing])).covariates["school"][0])


def test_an_instrument_on_a_row_of_its_own():
    assert_right(read(pd.concat([COHORT.drop(columns="recall"), RECALL]), **DATED, visit="visit"))


@pytest.mark.parametrize(
    "headings", [["Mean MCI", "Mean CN"], ["MCI average", "SD", "n"], ["Total"]]
)
@pytest.mark.parametrize("position", [0, 20, 40])
@pytest.mark.parametrize("order", [1, -1])
def test_summary_rows_are_never_people(headings, position, order):
    summary = pd.DataFrame({"ID": headings, "story": 9.5, "animals": 15.2, "dx": "MCI"})
    frame = pd.concat([CLINIC[:position], summary, CLINIC[position:]])[CLINIC.columns[::order]]
    assert read_clinic(frame).people["subject"].tolist() == CLINIC["ID"].tolist()
    unnamed = frame.assign(ID=frame["ID"].mask(frame["ID"].isin(headings)))
    assert "not a person" in refusal(read_clinic, unnamed)


@pytest.mark.parametrize(
    "header",
    [
        "ID,Memory,,Trails,dx\n,story,animals,B,",
        "ID,Trial,,,dx\n,1,2,3,",
        "ID,story,animals,trails,dx\ncode,points,words,seconds,group",
    ],
)
def test_a_header_of_two_rows(header, tmp_path):
    (path := tmp_path / "clinic.csv").write_text(
        f"{header}\n{CLINIC.to_csv(header=False, index=False)}"
    )
    assert "single row" in refusal(read_clinic, path)


def test_a_header_of_two_rows_that_pandas_has_read():
    frame = CLINIC.rename(columns={"story": "Memory", "animals": "Unnamed: 2"})
    assert "no heading" in refusal(read_clinic, frame)


@pytest.mark.parametrize(
    "renamed", [{}, {"recall": "recall total"}, {"age": "Alter", "case": "Fall"}]
)
def test_a_sheet_for_each_site(renamed, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "sites.xlsx") as book:
        COHORT[:60].to_excel(book, sheet_name="north", index=False)
        COHORT[60:].rename(columns=renamed).to_excel(book, sheet_name="south", index=False)
    assert "'north', 'south'" in refusal(read, path)


def test_a_folder_of_phenotype_files(tmp_path):
    paths = []
    for name, frame in (("recall", RECALL[::-1]), ("participants", PEOPLE), ("sessions", SESSIONS)):
        frame = frame.assign(id=frame["id"].map("sub-{:02}".format))
        paths.append(tmp_path / f"{name}.tsv")
        frame.rename(columns={"visit": "session_id"}).to_csv(
            paths[-1], sep="\t", index=False, na_rep="n/a"
        )
    assert_right(read(paths))
    assert_right(read(paths, **DATED))
    named = {"subject": "id", "scores": ["recall"], "diagnosis": "state"}
    assert len(dnb.study_visits({"data": ",".join(map(str, paths)), **named}).age) == 120


def test_the_age_at_each_visit_is_preferred_to_that_at_entry():
    assert_right(read([PEOPLE.rename(columns={"entry": "age"}), SESSIONS, RECALL]))


def test_rows_of_means_with_no_heading():
    frame = CLINIC.drop(columns="ID")
    means = frame.groupby("dx", as_index=False).mean().round(2)
    assert "own means (rows 41, 42)" in refusal(read_clinic, pd.concat([frame, means]))


def test_joins_on_a_time_and_stacks_sites():
    by_age = [COHORT[["id", "age", "recall"]], COHORT.drop(columns=["recall", "visit"])[::-1]]
    assert_right(read(by_age))
    assert_right(read([COHORT[:60], COHORT[60:]]))
    padded = PEOPLE.assign(id=PEOPLE["id"].map("{:04}".format))
    assert_right(read([padded, COHORT.drop(columns=FACTS)]))


def test_whoever_fails_to_match_is_counted():
    visits = read([PEOPLE[1:], SESSIONS[:-4], RECALL[:-5]])
    assert "People who are not in table 1: 1." in visits.notes
    assert "Visits that table 3 lacks, of people who are in it: 1." in visits.notes
    assert visits.flow.steps[-1] == ("No age or date", 116, 29)
    halves = [CLINIC[["ID", "dx", "story"]], CLINIC[["ID", "animals", "trails"]][:0:-1]]
    battery = read_clinic(halves)
    assert battery.scores[1:].equals(CLINIC[TESTS][1:].astype(float))
    assert "People who are not in table 2: 1." in battery.notes


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ([PEOPLE, SESSIONS, RECALL.drop(columns="visit")], "`visit`"),
        ([PEOPLE, SESSIONS, RECALL.assign(visit=VISIT)], "matches another file"),
        ([PEOPLE.assign(id=PEOPLE["id"] + 100), SESSIONS, RECALL], "matches another file"),
        ([PEOPLE, SESSIONS, pd.concat([RECALL, RECALL[:1]])], "repeats a person's visit"),
        ([PEOPLE.assign(recall=5), SESSIONS], "belongs to a visit"),
        ([PEOPLE, SESSIONS.assign(school=3), RECALL], "'school' differs between the files"),
        ([PEOPLE.rename(columns={"id": "no"}), SESSIONS, RECALL], "no column 'id' in table 1"),
        (
            [PEOPLE, SESSIONS, RECALL[::-1].assign(recall=[999] + [5, 6] * 59 + [7])],
            "row 1 of table 3",
        ),
    ],
)
def test_joins_that_would_be_guesses(tables, expected):
    assert expected in refusal(read, tables)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("scanner_serial", [35, 61] * 10 + [61, 35] * 10),
        ("contact", 5_550_100_200 + np.arange(40) * 37),
        ("months_to_dementia", np.arange(40) * 7 % 31),
        ("MonthsToAD", np.arange(40) * 7 % 31),
        ("x", np.where(np.arange(40) % 2, np.nan, np.arange(40))),
        ("enrolled", 2001 + np.arange(40) % 9),
    ],
)
def test_a_doubtful_column_is_no_feature(name, values):
    frame = CLINIC.assign(**{name: values})
    message = refusal(read_clinic, frame)
    assert (
        name in message and ast.literal_eval(re.search(r"features=(\[.*?\])", message)[1]) == TESTS
    )
    assert list(read_clinic(frame, dictionary=pd.DataFrame({"name": TESTS})).scores) == TESTS


@pytest.mark.parametrize("name", ["PTGENDER", "M/F", "Sex at birth"])
def test_sex_is_found_or_said_to_be_absent(name):
    assert_right(read(COHORT.rename(columns={"sex": name})))
    assert "No column of sex was found" in read(COHORT.drop(columns="sex")).notes[-1]

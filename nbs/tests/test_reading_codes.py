"""Missing codes, value labels and bounds are treated alike in every column."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from made_up_cohort import (
    BY_VISIT,
    CLINIC,
    COHORT,
    DATED,
    IS_CASE,
    IS_DEAD,
    PERSON,
    VISIT,
    assert_right,
    read,
    read_clinic,
    refusal,
)

from dementia_nb.cohorts.checking import check_file

FIRST_ROW, SECOND_PERSON = COHORT.index == 0, PERSON == 1


@pytest.mark.parametrize("codes", [[99], "death=99", {"Death": [99]}])
def test_a_code_for_the_living(codes):
    frame = COHORT.assign(death=COHORT["death"].fillna(99))
    visits = read(frame, missing_codes=codes)
    assert_right(visits)
    assert "100 in death" in visits.notes[0]
    assert "'death' has 99" in refusal(read, frame)


@pytest.mark.parametrize("placeholder", ["2050-01-01", "1900-01-01", "9999-12-31", "2020-01-01"])
@pytest.mark.parametrize("written", ["%Y-%m-%d", "%d/%m/%Y", None])
def test_a_placeholder_date(placeholder, written):
    dates = pd.to_datetime(COHORT["buried"].fillna(placeholder))
    frame = COHORT.assign(buried=dates.dt.strftime(written) if written else dates)
    assert_right(read(frame, **DATED, missing_codes=[placeholder]))
    assert "`missing_codes`" in refusal(read, frame, **DATED)


def test_codes_in_every_role():
    frame = COHORT.assign(
        sex=np.where(SECOND_PERSON, -9, 1 + PERSON % 2),
        onset=np.where(IS_CASE, COHORT["onset"], -9),
        school=COHORT["school"].mask(SECOND_PERSON, -9),
        dead=np.where(PERSON == 2, -9, IS_DEAD),
        id=COHORT["id"].mask(COHORT.index == 9, -9),
        age=COHORT["age"].mask(COHORT.index == 10, -9),
    )
    visits = read(frame, died="dead", female=2, missing_codes=-9)
    assert len(visits.age) == 118 and visits.people["died"].sum() == 5
    assert visits.people["sex"].isna().sum() == visits.covariates["school"].isna().sum() == 1
    dated = read(
        COHORT.assign(seen=COHORT["seen"].mask(FIRST_ROW, "-9")), **DATED, missing_codes=-9
    )
    assert len(dated.age) == 119
    clinic = CLINIC.assign(dx=CLINIC["dx"].mask(CLINIC.index < 3, "9"), site=[9, 1] * 20, age=99)
    battery = read_clinic(clinic, batches="site", missing_codes=["dx=9", "site=9", 99])
    assert len(battery.people) == 37 and battery.people["age"].isna().all()
    assert set(battery.batches["site"]) == {"unknown", "1"}


def test_a_code_for_the_whole_file_spares_what_is_plainly_real():
    frame = COHORT.assign(
        id=COHORT["id"] + 80, age=COHORT["age"].mask(SECOND_PERSON, 93 + 2 * VISIT)
    )
    visits = read(frame, **BY_VISIT, death_age=None, missing_codes=[99, 0])
    assert len(visits.age) == 120 and 99 in visits.age and visits.people["case"].count() == 30
    far = COHORT.assign(id=COHORT["id"].mask(FIRST_ROW, 999))
    assert "id=CODE" in refusal(read, far, missing_codes=999)


@pytest.mark.parametrize(
    ("write", "name"), [(pyreadstat.write_sav, "a.sav"), (pyreadstat.write_dta, "a.dta")]
)
def test_value_labels_are_never_scores(write, name, tmp_path):
    frame = COHORT.assign(
        recall=(COHORT["recall"] * 10).mask(FIRST_ROW, 97),
        school=COHORT["school"].mask(SECOND_PERSON, 17),
        case=COHORT["case"].mask(SECOND_PERSON, 9),
    )
    labels = {"school": {17: "Don't know"}, "case": {0: "No", 1: "Yes", 9: "Not assessed"}}
    write(frame, tmp_path / name, variable_value_labels=labels | {"recall": {97: "Refused"}})
    visits = read(tmp_path / name)
    assert np.isnan([visits.scores["recall"][0], visits.covariates["school"][1]]).all()
    assert np.isnan(visits.people["case"][1])
    write(frame, tmp_path / name, variable_value_labels=labels | {"recall": {97: "Verweigert"}})
    assert "has 97, which has a value label" in refusal(read, tmp_path / name)


@pytest.mark.parametrize("role", ["scores", "covariates"])
def test_stray_codes_are_queried_and_bounds_are_kept(role):
    def values(visits, name):
        return getattr(visits, role)[name]

    amyloid = (
        pd.Series(400 + 40 * PERSON)
        .astype(str)
        .mask(PERSON > 27, ">1700")
        .mask(PERSON == 0, "<200")
    )
    frame = COHORT.assign(
        apoe=np.select([PERSON == 4, PERSON == 5], [-1, 9], PERSON % 3), amyloid=amyloid
    )
    message = refusal(read, frame, **{role: "apoe"})
    assert "has -1" in message and "has 9" in message
    assert set(values(read(frame, **{role: "apoe"}, missing_codes=[-1, 9]), "apoe").dropna()) == {
        0,
        1,
        2,
    }
    visits = read(frame, **{role: "amyloid"})
    assert values(visits, "amyloid").agg(["min", "max"]).tolist() == [200, 1700]
    assert "12 in amyloid" in visits.notes[0]
    alone = read(frame[PERSON == 29], covariates="amyloid")
    assert alone.covariate_numbers("amyloid").tolist() == [1700]


def test_a_code_among_words_is_queried():
    frame = COHORT.assign(stroke=np.where(SECOND_PERSON, "-9", np.where(PERSON % 4, "no", "yes")))
    assert "has -9" in refusal(read, frame, covariates="stroke")
    assert read(frame, covariates="stroke", missing_codes=-9).covariates["stroke"].sum() == 8


def test_a_real_negative_score_is_settled_without_a_dictionary():
    frame = COHORT.assign(recall=(COHORT["recall"] - 1).mask(FIRST_ROW, -1))
    message = refusal(read, frame)
    assert "far" not in message and "`real_values`" in message
    for real in (-1, "recall=-1"):
        assert read(frame, real_values=real).scores["recall"][0] == -1


@pytest.mark.parametrize(
    ("no", "yes", "other"),
    [
        (0, 1, 9),
        (0, 1, 2),
        (1, 2, 8),
        (1, 2, -1),
        ("CN", "AD", "lost to follow-up"),
        ("MCI", "AD", "?!"),
    ],
)
@pytest.mark.parametrize("role", ["case", "state"])
def test_an_unclear_outcome_never_becomes_a_control_unasked(no, yes, other, role):
    frame = COHORT.assign(**{role: COHORT[role].map({0: no, 1: yes}).mask(SECOND_PERSON, other)})
    options = (BY_VISIT if role == "state" else {}) | {"diagnosed": yes}
    assert "`undiagnosed`" in refusal(read, frame, **options)
    assert_right(read(frame, **options, undiagnosed=other))
    assert np.isnan(read(frame, **options, missing_codes=f"{role}={other}").people["case"][1])


def test_an_unclear_label_never_becomes_normal_unasked():
    assert "`normal`" in refusal(read_clinic, CLINIC.replace({"CN": "not assessed"}))


def test_plain_outcomes_need_no_list():
    states = np.where(COHORT["state"], "Dementia", np.where(VISIT, "LMCI", "Nondemented"))
    assert_right(read(COHORT.assign(state=states), **BY_VISIT))
    cdr = np.where(COHORT["state"], 1, VISIT % 2 / 2)
    assert_right(read(COHORT.assign(state=cdr), **BY_VISIT, diagnosed=[1, 2, 3]))


def test_a_flag_for_ever_diagnosed_is_no_state_at_each_visit():
    assert "pass it as `case`" in refusal(read, **BY_VISIT | {"diagnosis": "case"})


def test_a_check_lists_every_problem_and_no_participant():
    frame = COHORT.astype(object).assign(
        id=[f"Secret{person}" for person in PERSON], sex=PERSON % 2
    )
    frame.loc[1, "recall"], frame.loc[2, "recall"], frame.loc[8, "school"] = "Secret", 999, -9
    frame.loc[PERSON == 3, "onset"] = 6.125
    named = {"subject": "id", "age": "age", "case": "case", "diagnosis_age": "onset"}
    check = check_file(
        frame, **named, scores=["recall", "speed"], covariates="school", sex_column="sex"
    )
    found = "\n".join(problem.reason for problem in check.problems)
    expected = [
        "has text",
        "has 999",
        "has -9",
        "no column 'speed'",
        "`female`",
        "`diagnosis_time`",
    ]
    assert len(check.problems) == 6 and all(words in found for words in expected)
    assert check.flow.steps[0] == ("Read", 120, 30) and "elapsed" in check.unused
    assert "Secret" not in repr(check) + check._repr_html_() and "6.125" not in repr(check)


def test_a_check_of_a_battery_and_of_a_file_with_no_options():
    assert check_file(CLINIC, label="dx", impaired="MCI").cohort.scores.shape == (40, 3)
    faulty = CLINIC.assign(
        ID=[1, *range(1, 40)], story=999 * (CLINIC.index == 0) + CLINIC.index % 9
    )
    assert len(check_file(faulty, label="dx", impaired="AD", features="story").problems) == 3
    bare = check_file(COHORT)
    assert "recall" in bare.unused and "`subject`" in bare.problems[0].reason
    assert "no file" in check_file("absent.csv", subject="id", scores="recall").problems[0].reason

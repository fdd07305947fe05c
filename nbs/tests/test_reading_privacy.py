"""No message or note repeats a participant's row, a name or the folder of a file."""

import numpy as np
import pandas as pd
import pytest

import dementia_nb as dnb
from dementia_nb.cohorts.sources import study_visits

PERSON = np.repeat(np.arange(8), 4)
PEOPLE = pd.DataFrame(
    {
        "Study no": [f"Secret{person}" for person in PERSON],
        "Name": [f"Secret Surname{person}" for person in PERSON],
        "Age": 70.25 + PERSON + np.tile(np.arange(4), 8),
        "MMSE": 30 - np.arange(32) % 7,
        "DX": np.where(PERSON % 2, "CN", "Dementia"),
        "Remark": np.where(PERSON == 3, "Secret illness", ""),
    }
)
RIGHT = {"subject": "Study no", "age": "Age", "scores": "MMSE"}
WRONG = {"subject": "ID", "age": "age_visit", "scores": "mmse_total", "diagnosis": "Dementia"}


def refusal(read, *arguments, **options):
    with pytest.raises(dnb.InputError) as error:
        read(*arguments, **options)
    assert "secret" not in str(error.value).casefold()
    return str(error.value)


def test_wrong_names_are_answered_with_the_header(tmp_path):
    PEOPLE.to_csv(path := tmp_path / "people.csv", index=False)
    assert "'Study no', 'Name', 'Age'" in refusal(dnb.read_visits, path, **WRONG)
    assert "'Study no', 'Name', 'Age'" in refusal(dnb.read_battery, path, label="Dementia")


@pytest.mark.parametrize("name", ["people.csv", "people.txt"])
@pytest.mark.parametrize("separator", ",;\t ")
def test_a_file_without_a_header_is_not_quoted(tmp_path, name, separator):
    PEOPLE.to_csv(path := tmp_path / name, sep=separator, index=False, header=False)
    assert "header" in refusal(dnb.read_visits, path, **WRONG)
    assert "header" in refusal(dnb.read_visits, path, **RIGHT)
    assert "header" in refusal(dnb.read_battery, path, label="Dementia")
    assert "header" in refusal(dnb.read_scores, path, features=["MMSE"])
    assert "header" in refusal(dnb.read_visits, pd.read_csv(path, sep=separator), **RIGHT)


@pytest.mark.parametrize("option", ["case", "diagnosis", "died", "sex"])
@pytest.mark.parametrize("column", ["Name", "Remark"])
def test_names_and_free_text_are_not_listed_as_categories(option, column):
    assert column in refusal(dnb.read_visits, PEOPLE, **RIGHT, **{option: column})


def test_shared_categories_are_listed():
    message = refusal(dnb.read_visits, PEOPLE, **RIGHT, sex="DX")
    assert "'CN', 'Dementia'" in message


def test_data_given_in_place_of_a_name_is_not_quoted():
    assert "name" in refusal(dnb.read_visits, PEOPLE, **RIGHT | {"subject": PEOPLE["Name"]})
    assert "no file" in refusal(dnb.read_visits, PEOPLE.to_csv(), **RIGHT)
    assert "no file" in refusal(study_visits, {"data": PEOPLE.to_dict("records")})
    roster = PEOPLE[["Name"]].drop_duplicates()
    assert "dictionary" in refusal(dnb.read_visits, PEOPLE, **RIGHT, dictionary=roster)


def test_a_sheet_for_each_person_is_counted(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "people.xlsx") as book:
        for name, rows in PEOPLE.groupby("Name"):
            rows.to_excel(book, sheet_name=name, index=False)
    for sheet in (None, "visits"):
        assert "8 sheets" in refusal(dnb.read_visits, path, **RIGHT, sheet=sheet)


def test_the_folder_is_never_shown(tmp_path):
    (folder := tmp_path / "secret").mkdir()
    path = folder / "people.csv"
    assert "people.csv" in refusal(dnb.read_visits, path, **RIGHT)
    assert "people.csv" in refusal(study_visits, {"data": str(path)})
    PEOPLE.to_csv(path, index=False)
    assert "secret" not in repr(dnb.read_visits(path, **RIGHT, diagnosis="DX")).casefold()

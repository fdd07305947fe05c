"""`dementia-nb check` passes a file only if the study can load it."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import dementia_nb as dnb
from dementia_nb.runs.cli import main

VISITS = "-p subject id -p age age -p scores recall,naming -p diagnosis dementia"
BATTERY = "-p subject id -p label group -p impaired ill -p features recall,naming"


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """Two visits each of 40 people, of whom ten men are diagnosed, also saved in several ways."""
    monkeypatch.chdir(tmp_path)
    person, visit = np.divmod(np.arange(80), 2)
    rows = pd.DataFrame({"id": [f"SECRET{number}" for number in person], "age": 70 + visit})
    rows["sex"] = np.where(person < 20, "M", "F")
    rows["dementia"] = np.where((person < 10) & (visit == 1), "yes", "no")
    rows[["recall", "naming"]] = np.random.default_rng(0).integers(10, 30, (80, 2))
    rows.to_csv("visits.csv", index=False)
    people = rows[visit == 1].assign(group=["ill", "well"] * 20)
    people.to_csv("battery.csv", index=False)
    people[["id", "sex"]].to_csv("people.csv", index=False)
    rows.drop(columns="sex").to_csv("scores.csv", index=False)
    return rows


@pytest.fixture
def check(capsys):
    def status_and_text(arguments):
        status = main(["check", *arguments.split()])
        return status, "".join(capsys.readouterr())

    return status_and_text


@pytest.mark.parametrize(
    ("arguments", "study"),
    [
        (f"visits.csv {VISITS}", "screening"),
        (f"visits.csv {VISITS} -p cutoffs 0.5,0.3 -p sex male", "screening"),
        (f"scores.csv people.csv {VISITS} -p sex male", "screening"),
        (f"scores.csv,people.csv {VISITS} -p sex male", "screening"),
        (f"battery.csv {BATTERY}", "subtypes"),
    ],
)
def test_a_sound_file_passes_and_nothing_is_written(rows, check, tmp_path, arguments, study):
    before = set(tmp_path.iterdir())
    status, text = check(arguments)
    assert status == 0 and text.startswith(f"For the {study} study"), text
    assert "naming" in text and "people left" in text and "SECRET" not in text
    assert ("Not male" in text) == ("sex male" in arguments)
    assert set(tmp_path.iterdir()) == before


def test_all_the_problems_are_listed_at_once(rows, check):
    rows = rows.astype({"recall": object})
    rows.loc[3, "recall"], rows.loc[5, "age"] = "seven", 710
    rows.to_csv("visits.csv", index=False)
    status, text = check(f"visits.csv {VISITS} -p horizon 0")
    problems = text[text.index("\n1. ") :]
    assert status == 2 and all(name in problems for name in ("recall", "age", "horizon"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"visits.csv {VISITS} -p sex female", "single group"),
        (f"visits.csv {VISITS} -p sex femal", "Did you mean 'female'"),
        (f"visits.csv {VISITS} -p layout tall", "layout"),
        (f"visits.csv {VISITS} -p date_ordr dmy", "Did you mean 'date_order'"),
        (f"visits.csv {VISITS} -p data battery.csv", "takes no `data`"),
        (f"visits.csv {VISITS} -p label dementia", "For the subtypes study. Problems"),
        ("visits.csv -p subject id -p age age -p scores recall", "Name your file's columns"),
        ("visits.csv", "naming"),
        ("visits.csv -p layout nacc", "NACCID"),
        (f"absent.csv {VISITS}", "absent.csv"),
    ],
)
def test_what_a_run_would_refuse_does_not_pass(rows, check, arguments, message):
    status, text = check(arguments)
    assert status == 2 and message in text, text


def test_naccs_file_is_checked_for_either_study(rows, check):
    dnb.write_simulated_nacc("nacc.csv", 600)
    status, text = check("nacc.csv -p layout nacc -p diagnosis cdr -p tests common")
    assert status == 0 and text.count("The file can be read") == 2, text


def test_checking_imports_no_method(rows):
    program = (
        "import sys; from dementia_nb.runs.cli import main\n"
        "assert main(sys.argv[1:]) == 0\n"
        "assert not {'sklearn', 'numba', 'matplotlib', 'papermill'} & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", program, "check", "visits.csv", *VISITS.split()], check=True
    )

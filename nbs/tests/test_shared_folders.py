"""All of a results folder can be shared, except participants.csv and private/."""

import json
import re
from base64 import b64decode

import numpy as np
import pytest
from toy_study import contents, holding, write_toy

import dementia_nb as dnb

FOLDER = "Telltale clinic"
FIGURES_OF_PEOPLE = {"screening": {"quantile_cases", "person"}, "subtypes": {"map"}}


@pytest.fixture
def clinic(tmp_path):
    (tmp_path / FOLDER).mkdir()
    return tmp_path / FOLDER


def check_no_path(out):
    assert not holding(out, "Telltale") and not holding(out, out.parents[1].name)


def check_study(folder):
    assert holding(folder.parent, "SECRET") == {f"{folder.name}/participants.csv"}
    private = {path.stem for path in folder.glob("private/*.png")}
    shared = {path.stem: path.read_bytes() for path in folder.glob("figures/*.png")}
    assert private >= FIGURES_OF_PEOPLE[folder.name] and not private & shared.keys()
    assert "Do not share" in (folder / "private/README.txt").read_text()
    for page in (folder / "notebook.ipynb", folder.parent / "report.html"):
        embedded = re.findall(r"iVBORw0KGgo[\w+/=]+", page.read_text())
        assert {b64decode(image) for image in embedded} == set(shared.values())


def test_screening_of_a_users_file(clinic):
    visits = dnb.simulate_visits(people=200, seed=1)
    rows = visits.people.iloc[visits.person][["case", "end_age", "sex"]].assign(
        id=[f"SECRET{person}" for person in visits.person],
        age=visits.age,
        **{name: visits.scores[name].to_numpy() for name in visits.scores},
    )
    rows.to_csv(clinic / "visits.csv", index=False)
    (clinic / "tests.csv").write_text(f"name,label\n{visits.scores.columns[0]},Memory\n")
    columns = {"subject": "id", "age": "age", "scores": list(visits.scores)}
    columns |= {"case": "case", "diagnosis_age": "end_age"}
    dnb.RiskModel(horizon=5).fit(dnb.read_visits(clinic / "visits.csv", **columns)).save(
        clinic / "m.json"
    )
    files = {"data": "visits.csv", "dictionary": "tests.csv", "saved_model": "m.json"}
    given = {name: clinic / file for name, file in files.items()}
    dnb.run("screening", {**given, **columns, "folds": 2}, out=clinic / "results")
    check_no_path(clinic / "results")
    check_study(clinic / "results/screening")
    stored = json.loads((clinic / "results/screening/notebook.ipynb").read_text())
    assert stored["metadata"]["papermill"]["parameters"].items() >= files.items()


def test_a_sweep_of_subtypes_on_a_users_file(clinic):
    battery = dnb.simulate_battery(240, subtypes=2)
    battery.scores.iloc[:, 3:12].assign(
        id=[f"SECRET{person}" for person in range(240)],
        dx=np.where(battery.impaired, "ill", "well"),
    ).to_csv(clinic / "battery.csv", index=False)
    grid = {"data": [clinic / "battery.csv"], "seed": [0, 1]}
    given = {"subject": "id", "label": "dx", "impaired": "ill", "classifiers": "LDA,NB"}
    out = clinic / "results"
    assert dnb.sweep("subtypes", grid, given, out=out, workers=1).failures.empty
    check_no_path(out)
    studies = list(out.glob("runs/*/subtypes"))
    for folder in studies:
        check_study(folder)
    assert len(holding(out, "SECRET")) == len(studies) == 2


def test_paths_in_a_users_notebook_its_warnings_and_its_failures(clinic):
    (clinic / "visits.csv").write_text("id\n1\n")
    telling = (
        "import warnings\nwarnings.warn(f'{data} is odd')\nprint(out)\n"
        "if seed == 1:\n    open(data + '.missing')"
    )
    toy = write_toy(clinic, f"data = {str(clinic / 'visits.csv')!r}\ncase = 'id'", telling)
    out = clinic / "results"
    result = dnb.sweep("screening", {"seed": [0, 1]}, out=out, notebook=toy, workers=1)
    assert "'visits.csv.missing'" in result.failures["cause"].item()
    assert holding(out, "visits.csv is odd")
    check_no_path(out)

    finished = contents(out / "runs")
    assert dnb.sweep("screening", {"seed": [0]}, out=out, notebook=toy).reused == 1
    assert contents(out / "runs") == finished


@pytest.mark.parametrize("join", [list, ",".join])
def test_each_of_several_files_is_hashed_and_loses_its_folder(clinic, join):
    (clinic / "Telltale registry").mkdir()
    files = [clinic / "scores.csv", clinic / "Telltale registry/people.csv"]
    for file in files:
        file.write_text("id\n1\n")
    options = {"out": clinic / "results", "notebook": write_toy(clinic, before="print(data)")}
    given = {"data": join([str(file) for file in files]), "case": "id"}
    dnb.run("screening", given, **options)
    check_no_path(clinic / "results")
    identity = json.loads((clinic / "results/screening/record.json").read_text())["identity"]
    assert identity["parameters"]["data"] == ["scores.csv", "people.csv"]

    files[1].write_text("id\n2\n")
    with pytest.raises(dnb.InputError, match="differ in data"):
        dnb.run("screening", given, **options)
    given["data"] = join([str(files[0]), str(clinic / "results/screening/counts.csv")])
    with pytest.raises(dnb.InputError, match=r"counts.csv is an input"):
        dnb.run("screening", given, replace=True, **options)

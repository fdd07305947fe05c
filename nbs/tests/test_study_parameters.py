"""Every parameter of both studies reaches the result."""

import json
import subprocess
import sys
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import joblib
import pytest

import dementia_nb as dnb
from dementia_nb.cohorts.sources import study_battery, study_visits
from dementia_nb.runs.cache import SHARED_VARIABLE
from dementia_nb.runs.parameters import code_cells, default_parameters, packaged_notebook
from dementia_nb.runs.writeup import Writeup

QUICK = {
    "screening": {"people": 150, "sequel": False},
    "subtypes": {"people": 300, "classifiers": ["LDA", "QDA", "NB"], "method": "kmeans"},
}
SEQUEL, MAP = {"sequel": True, "folds": 2}, {"method": "tsne"}
# For each parameter: another value, and the settings under which it applies.
CHANGES = {
    "screening": {
        "sex": ("male", {}),
        "seed": (1, {}),
        "people": (120, {}),
        "cutoffs": ([0.3], {}),
        "pooled": (True, {}),
        "prior": (0.2, {}),
        "eliminate": (True, {}),
        "match": (1, {}),
        "sequel": (False, SEQUEL),
        "horizon": (3.0, SEQUEL),
        "landmarks": ([2, 4], SEQUEL),
        "folds": (3, SEQUEL),
        "specificity": (0.7, SEQUEL),
        "prevalence": (0.3, SEQUEL),
    },
    "subtypes": {
        "sex": ("female", {}),
        "seed": (1, {}),
        "people": (250, {}),
        "planted": (2, {}),
        "separation": (1.0, {}),
        "classifiers": (["LDA", "NB"], {}),
        "folds": (3, {}),
        "tolerance": (0.01, {}),
        "method": ("ward", {}),
        "adjust": (["age"], {}),
        "clusters": (5, {}),
        "budget": (10, {}),
        "minutes": (["MoCA:2"], {}),
        "equal_groups": (True, {"people": 301}),
        "perplexity": (5, MAP),
        "raster": (8, MAP),
    },
}
TESTED_APART = {"out", "data", "saved_model", "markers", "abnormal"}


def run_cells(study, parameters):
    """The study's variables, and its tables by name, from its cells run here.

    No figure is drawn. The variable `figures` holds, by name, a function that draws each.
    """
    tables, namespace = {}, {"__name__": "__main__", "figures": {}}

    def keep(paper, name, table, *args, **kwargs):
        tables[name] = table

    def put_off(paper, name, caption, plot, *args, **kwargs):
        namespace["figures"][name] = partial(plot, *args)

    with patch.multiple(Writeup, table=keep, figure=put_off):
        for tags, source in code_cells(packaged_notebook(study)):
            exec(source, namespace)
            if "parameters" in tags:
                namespace.update(QUICK[study] | parameters)
    return namespace, tables


@cache
def numbers(study, parameters):
    namespace, tables = run_cells(study, json.loads(parameters))
    found = {name: table.to_csv() for name, table in tables.items()}
    if namespace.get("method") == "tsne":  # clear clusters are the same on any map and raster
        found["segmentation"] = joblib.hash(namespace["subtypes"].segmentation)
    return found


@pytest.fixture(scope="module", autouse=True)
def shared_work():
    with TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv(SHARED_VARIABLE, folder)
        yield


@pytest.mark.parametrize(("study", "name"), [(s, name) for s in CHANGES for name in CHANGES[s]])
def test_a_parameter_changes_the_result(study, name):
    value, setting = CHANGES[study][name]
    assert numbers(study, json.dumps(setting | {name: value})) != numbers(
        study, json.dumps(setting)
    )


def test_one_marker_gives_one_cluster():
    found = run_cells("subtypes", MAP)[0]["subtypes"]
    assert found.labels.max() > 1
    marker = found.map[found.labels == 1].mean(axis=0).tolist()
    assert run_cells("subtypes", MAP | {"markers": [marker]})[0]["subtypes"].labels.max() == 1


def test_an_abnormal_score_is_a_line_in_figure_1():
    figure = run_cells("screening", {"abnormal": 10.5})[0]["figures"]["quantile_cases"]()
    for panel in figure.axes:
        assert [10.5, 10.5] in [list(line.get_ydata()) for line in panel.lines]


def test_a_saved_model_is_validated(tmp_path):
    dnb.RiskModel(horizon=5).fit(dnb.simulate_visits(seed=9)).save(tmp_path / "model.json")
    assert "validation" not in numbers("screening", "{}")
    assert "validation" in run_cells("screening", {"saved_model": str(tmp_path / "model.json")})[1]


@pytest.mark.parametrize("study", CHANGES)
def test_every_other_parameter_reaches_the_reader(study, tmp_path):
    path, defaults = tmp_path / "cohort.csv", default_parameters(study)
    rows = (f"{i // 2},{70 + i % 2},{i % 7},{i // 2 % 2},80,{'FM'[i // 4 % 2]}" for i in range(40))
    path.write_text("\n".join(["who,age,score,ill,onset,sex", *rows]))
    if study == "screening":
        read = study_visits
        columns = {"subject": "who", "age": "age", "scores": ["score"]}
        columns |= {"case": "ill", "diagnosis_age": "onset"}
    else:
        read, columns = study_battery, {"label": "ill", "features": ["score"]}
    usable = defaults | columns | {"data": str(path)}
    assert read(usable).scores.shape == (40, 1)
    values = {"missing_codes", "real_values", "undiagnosed"}  # that the file need not hold
    for name in defaults.keys() - CHANGES[study].keys() - TESTED_APART - values - {"visit"}:
        with pytest.raises(dnb.InputError):
            read(usable | {name: "nonsense"})
            pytest.fail(f"`{name}` was ignored")
    assert not (read(usable | {"missing_codes": [6]}).scores == 6).any(axis=None)
    twice = usable | {"data": [path, path], "subject": "who"}
    for visit, is_unmatched in (("age", False), ("nonsense", True)):
        joined = dnb.attempt(read, twice | {"visit": visit})
        assert ("share no column" in repr(joined)) == is_unmatched

    path.write_text(path.read_text().replace(",6,", ",999,"))
    assert not dnb.attempt(read, usable)
    assert (read(usable | {"real_values": [999]}).scores == 999).any(axis=None)
    if study == "screening":
        path.write_text(path.read_text().replace(",0,80,", ",lost,80,"))
        usable |= {"real_values": [999], "diagnosed": [1]}
        assert not dnb.attempt(read, usable)
        assert read(usable | {"undiagnosed": ["lost"]}).people["case"].mean() == 0.5


def papermill(study, folder, parameters):
    options = [text for name, value in parameters.items() for text in ("-p", name, value)]
    program = Path(sys.executable).with_name("papermill")
    command = [program, packaged_notebook(study), folder / "executed.ipynb", *options]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder)


@pytest.mark.parametrize("study", CHANGES)
def test_plain_papermill_delivers_them_all(study, tmp_path):
    changed = {name: value for name, (value, _) in CHANGES[study].items()}
    changed |= {"sequel": True} if study == "screening" else {"raster": None}
    typed = {
        name: ",".join(map(str, value)) if isinstance(value, list) else str(value)
        for name, value in changed.items()
    }
    done = papermill(study, tmp_path, typed | {"out": "results"})
    assert done.returncode == 0, done.stderr
    record = json.loads((tmp_path / "results" / study / "record.json").read_text())
    assert record["identity"]["parameters"].items() >= changed.items()
    run_cells(study, changed | {"out": str(tmp_path / "direct")})
    measures = [tmp_path / out / study / "measures.csv" for out in ("results", "direct")]
    assert measures[0].read_text() == measures[1].read_text()


def test_plain_papermill_refuses_a_misspelt_parameter(tmp_path):
    done = papermill("screening", tmp_path, {"cutoff": "0.3"})
    assert done.returncode != 0 and "Did you mean 'cutoffs'" in done.stderr

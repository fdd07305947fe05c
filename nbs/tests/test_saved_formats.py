"""Files that a release wrote must open, with the same answers, in every later one.

Everything in saved/ was made from simulated people. Add to it; never rewrite it.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import dementia_nb as dnb
from dementia_nb.runs import comparison
from dementia_nb.runs.report import write_report
from dementia_nb.runs.run import stored_key
from dementia_nb.runs.tables import read_table

SAVED = Path(__file__).with_name("saved")


@pytest.mark.parametrize(
    ("number", "expected"),
    [(1, [0.0557044, 0.0877585, 0.1356086]), (2, [0.0558197, 0.0879615, 0.1359464])],
)
def test_risk_model_formats(number, expected):
    rows = pd.DataFrame({"id": 1, "age": [70.0, 73.0], "errors": [5, 9], "sex": "female"})
    person = dnb.read_visits(rows, subject="id", age="age", scores=["errors"])
    risk = dnb.RiskModel.load(SAVED / f"risk_model_{number}.json").predict(person).iloc[0]
    assert [risk["low"], risk["risk"], risk["high"]] == pytest.approx(expected, abs=1e-6)


def test_subtype_model_format_1():
    model = dnb.SubtypeModel.load(SAVED / "subtype_model_1.json")
    person = {"CRAFTDVR": 12, "ANIMALS": 15, "TRAILB": 120, "DIGIF": 7}
    place = model.place(person).iloc[0]
    assert place[["cluster", "x", "y", "gradient"]].tolist() == pytest.approx(
        [1.0, -18.0447793, -0.4662446, 0.1928923], abs=1e-6
    )
    assert model.recommend(person)["tests"].item() == "Craft Story"


def test_sweep_folder_format_1(tmp_path):
    shutil.unpack_archive(SAVED / "sweep_1.tar.xz", tmp_path, filter="data")
    (run,) = (tmp_path / "runs").iterdir()
    assert stored_key(run / "screening")[:8] == run.name[-8:]
    assert "simulated data" in write_report(run).read_text()
    assert len(comparison.rates(read_table(tmp_path / "summary.csv"))) == 4

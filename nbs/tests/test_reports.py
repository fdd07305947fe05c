"""From a file to a report, through the command line."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright
from toy_study import write_toy

import dementia_nb as dnb
from dementia_nb.runs.cli import main

QUICK_SUBTYPES = {"classifiers": "LDA,NB"}
AWKWARD = "=1+1<img src=x onerror=alert(1)> $\\bad$ ../a"


def command(*words, out, **parameters):
    options = [text for name, value in parameters.items() for text in ("-p", name, str(value))]
    return main([*words, *options, "--out", str(out)])


@pytest.fixture(scope="module")
def own_results(tmp_path_factory):
    """Both studies on files with identifiers, and with a test whose name could do harm."""
    folder = tmp_path_factory.mktemp("own")
    visits, battery = dnb.simulate_visits(seed=1), dnb.simulate_battery(300, subtypes=2)
    people = visits.people.iloc[visits.person]
    long = people[["case", "end_age", "sex"]].assign(
        id=[f"SECRET{person}" for person in visits.person],
        age=visits.age,
        **{AWKWARD: visits.scores.iloc[:, 0].to_numpy()},
    )
    long.to_csv(folder / "visits.csv", index=False)
    wide = battery.scores.iloc[:, 3:12].assign(
        id=[f"SECRET{person}" for person in range(300)],
        dx=np.where(battery.impaired, "<b>ill</b>", "@well"),
        **{AWKWARD: battery.scores["ANIMALS"] - 20.0 * battery.impaired},
    )
    wide.to_csv(folder / "battery.csv", index=False)

    shared = {"out": folder / "results", "subject": "id"}
    columns = {
        "age": "age",
        "scores": json.dumps(AWKWARD),
        "case": "case",
        "diagnosis_age": "end_age",
    }
    assert command("run", "screening", data=folder / "visits.csv", **columns, **shared) == 0
    columns = {"label": "dx", "impaired": "<b>ill</b>", **QUICK_SUBTYPES}
    assert command("run", "subtypes", data=folder / "battery.csv", **columns, **shared) == 0
    return folder / "results"


def check_files(out):
    files = [path for path in out.rglob("*") if path.is_file()]
    named = {str(path.relative_to(out)) for path in files if b"SECRET" in path.read_bytes()}
    assert named == {"screening/participants.csv", "subtypes/participants.csv"}
    for table in ("screening/classification", "subtypes/selection", "subtypes/large_effects"):
        study, name = table.split("/")
        assert (
            len(pd.read_csv(out / f"{table}.csv"))
            and (out / study / "latex" / f"{name}.tex").exists()
        )
    assert {path.stem for path in out.rglob("*.png")} == {path.stem for path in out.rglob("*.pdf")}
    for path in out.rglob("*.csv"):
        cells = pd.read_csv(path, header=None, dtype=str).stack().dropna()
        assert not cells.str.startswith(("=", "@")).any(), path


def test_own_files_give_a_private_offline_report(own_results):
    check_files(own_results)
    browser_path = shutil.which("chromium") or shutil.which("google-chrome")
    if browser_path is None:
        pytest.skip("the files passed, but there is no Chromium on PATH to open the report")
    report, trouble, requests = (own_results / "report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser_path).new_page()
        for event in ("console", "pageerror", "dialog", "requestfailed"):
            page.on(event, lambda happening: trouble.append(happening))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report)
        assert not trouble and requests == [report]
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == len(list(own_results.glob("*/figures/*.png"))) and all(widths)
        assert page.locator("script, pre, code, b").count() == 0
        assert AWKWARD in page.inner_text("body")
        headings = page.locator("h2, h3").all_inner_texts()
        assert headings[0].startswith("Screening:") and "Participant flow" in headings
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_answers_and_key_figures_come_before_any_detail(tmp_path):
    long = pd.DataFrame({"row": range(70)})
    for study in ("screening", "subtypes"):
        paper = dnb.Writeup(study, {"out": tmp_path}, dnb.Source("toy", simulated=True))
        paper.table("theirs", long, "Their table.", "appendix", shown=long.astype(str))
        paper.table("audit", long.head(), "Pass or fail.", "finding")
        paper.table("published", long, "Only a file.", None)
        paper.figure("key", f"Key to {study}.", Figure, key=True)
        paper.say("finding", f"Answer of {study}.")
        paper.finish()
    report = (tmp_path / "report.html").read_text()
    order = ["Contents", "Answer of screening", "Key to screening", "Answer of subtypes"]
    order += ["Key to subtypes", "Pass or fail", "Their table"]
    assert sorted(order, key=report.index) == order
    assert report.count("<img") == 2 and "Only a file" not in report and "Show 70" not in report
    assert len(pd.read_csv(tmp_path / "subtypes/published.csv")) == 70
    assert "longtable" in (tmp_path / "subtypes/latex/published.tex").read_text()


def test_a_copy_has_no_link_to_a_notebook_left_behind(tmp_path):
    for copy in dnb.copy_notebooks(tmp_path):
        assert not re.search(r"\]\([\w./]+\.ipynb", copy.read_text())


def test_a_copy_from_another_version_is_refused_in_one_line(tmp_path, capsys):
    copy = write_toy(tmp_path, before="from dementia_nb.screening.risk import RiskModel\n")
    assert command("run", "screening", "--notebook", str(copy), out=tmp_path / "out") == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert "Copy the studies again" in message


def test_bad_input_is_a_message_without_a_traceback(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("group,score\nyes,1\nno,2\n")
    assert (
        command("run", "subtypes", data=tmp_path / "a.csv", label="grop", out=tmp_path / "o") == 2
    )
    message = capsys.readouterr().err
    assert "Did you mean 'group'" in message and "Traceback" not in message


def test_paquid_gives_one_table_2_in_every_format(outside_file, tmp_path):
    frame = rdata.read_rda(outside_file("paquid.rda"))["paquid"].astype(float).rename(columns=str)
    writers = {
        "csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", index=False),
        "xlsx": lambda frame, path: frame.to_excel(path, index=False),
        "parquet": lambda frame, path: frame.to_parquet(path, index=False),
        "sav": pyreadstat.write_sav,
        "dta": pyreadstat.write_dta,
        "xpt": pyreadstat.write_xport,
    }
    paths = [str(tmp_path / f"paquid.{ending}") for ending in writers]
    for path, write in zip(paths, writers.values(), strict=True):
        write(frame, path)
    columns = {
        "subject": "ID",
        "age": "age",
        "scores": "BVRT",
        "case": "dem",
        "diagnosis_age": "agedem",
    }
    words = ["sweep", "screening", "--workers", "1", "-g", "data", ",".join(paths)]
    assert command(*words, sequel=False, **columns, out=tmp_path / "formats") == 0
    assert command("run", "screening", data="paquid", out=tmp_path / "public") == 0

    expected = pd.read_csv(tmp_path / "public/screening/classification.csv").drop(columns="data")
    assert expected["people"].max() == 371
    tables = list(tmp_path.glob("formats/runs/*/screening/classification.csv"))
    assert len(tables) == len(writers)
    for table in tables:
        pd.testing.assert_frame_equal(pd.read_csv(table).drop(columns="data"), expected)


def test_a_small_centre_is_swept_over_seeds(outside_file, tmp_path):
    columns = {"data": outside_file("washu_adrc_al.csv"), "label": "group", "impaired": "D0,D+"}
    words = ["sweep", "subtypes", "--workers", "1", "-g", "seed", "0,1"]
    assert command(*words, **columns, **QUICK_SUBTYPES, out=tmp_path) == 0
    agreement = pd.read_csv(tmp_path / "summary/agreement.csv", index_col="agreement of")
    assert set(agreement.index) == {"features", "cluster labels", "cluster profiles"}
    assert agreement["mean"].between(-1, 1).all()


def test_nhanes_is_not_given_subtypes(outside_file, tmp_path):
    outside_file("CFQ_G.xpt")
    assert (
        command("run", "subtypes", data="nhanes", sex="female", **QUICK_SUBTYPES, out=tmp_path) == 0
    )
    measures = pd.read_csv(tmp_path / "subtypes/measures.csv", index_col="measure")
    assert measures.loc["verdict", "item"] in ("artefact", "continuum")
    assert "MCI" not in (tmp_path / "subtypes/clusters.csv").read_text()


def test_the_findings_notebook_runs_on_the_real_cohorts(outside_file):
    outside_file("paquid.rda"), outside_file("CFQ_G.xpt")
    notebook = Path(__file__).parents[1] / "findings" / "01_real_cohorts.ipynb"
    program = Path(sys.executable).with_name("nbdev-test")
    done = subprocess.run([program, notebook, "--flags", "slow"], capture_output=True, text=True)
    assert done.returncode == 0 and "Success" in done.stdout, done.stderr

"""The machinery of runs and sweeps, on a stand-in study that costs nothing."""

import json
import os
import socket
import subprocess
from pathlib import Path

import nbformat
import pandas as pd
import psutil
import pytest
from toy_study import BIN, contents, wait_until, write_toy

import dementia_nb as dnb
from dementia_nb.runs.cli import main


@pytest.fixture
def toy(tmp_path):
    return write_toy(tmp_path)


def records(out):
    return [json.loads(path.read_text()) for path in sorted(out.glob("runs/*/*/record.json"))]


def sweep_command(toy, out, *more):
    return ["sweep", "screening", "--notebook", str(toy), "--out", str(out), *more]


def test_cutoffs_share_work_and_a_failure_stops_nothing(toy, tmp_path, capsys):
    out, grid = tmp_path / "sweep", tmp_path / "grid.yaml"
    grid.write_text("grid:\n  seed: [0, 1, 2]\n  cutoffs: [0.9]\nparameters:\n  broken: true\n")
    options = ["--file", str(grid), "-g", "cutoffs", "0.5,0.4", "--workers", "2"]
    assert main(sweep_command(toy, out, *options)) == 1
    assert capsys.readouterr().out.count("ZeroDivisionError: no people") == 2
    assert "no people" in (out / "report.html").read_text()

    summary = pd.read_csv(out / "summary.csv")
    assert sorted(summary["value"]) == pytest.approx([0.4, 0.42, 0.5, 0.52])
    assert summary["cutoffs"].equals(summary["cutoff"])
    # The random token is drawn once per seed, whichever kernel a cutoff went to.
    assert len({record["items"][0]["text"] for record in records(out)}) == 2
    assert all(record["identity"]["versions"]["numpy"] for record in records(out))
    assert (out / ".gitignore").read_text() == "*\n" and not (out / ".unfinished").exists()


def test_a_killed_sweep_resumes(toy, tmp_path):
    out, gate = tmp_path / "sweep", tmp_path / "gate"
    command = sweep_command(toy, out, "-g", "seed", "0,1,2", "-p", "gate", str(gate))
    with subprocess.Popen([BIN / "dementia-nb", *command, "--workers", "1"]) as process:
        try:
            wait_until(lambda: Path(f"{gate}.reached").exists() and len(records(out)) == 2)
            assert main(command) == 2  # the folder is in use
            kernels = psutil.Process(process.pid).children()
        finally:
            process.kill()
    assert not psutil.wait_procs(kernels, timeout=60)[1]
    assert len(list(out.glob("runs/*"))) == 2
    before = contents(out / "runs")

    gate.touch()
    result = dnb.sweep("screening", {"seed": range(4)}, {"gate": gate}, out=out, notebook=toy)
    assert (result.reused, len(result.runs), len(result.failures)) == (2, 4, 0)
    assert before.items() < contents(out / "runs").items()


def test_other_results_are_neither_reused_nor_overwritten(toy, tmp_path, monkeypatch):
    out, data = tmp_path / "sweep", tmp_path / "cohort.csv"
    data.write_text("id\n1\n")

    def again(grid=None, **more):
        fixed = {"data": data, "case": "id", **more}
        return dnb.sweep("screening", grid or {"seed": [0]}, fixed, out=out, notebook=toy)

    again()
    before = contents(out)
    with pytest.raises(dnb.InputError, match="differs in parameters"):
        again(sex="male")
    with pytest.raises(dnb.InputError, match="differs in parameters"):
        again({"seed": [1]})
    with monkeypatch.context() as patch, pytest.raises(dnb.InputError, match="differs in code"):
        patch.setattr("dementia_nb.runs.run.code_hash", lambda: "edited")
        again()
    data.write_text("id\n2\n")
    with pytest.raises(dnb.InputError, match="differs in data"):
        again()
    data.write_text("id\n1\n")
    toy.write_text(toy.read_text().replace("seed / 100", "seed / 10"))
    with pytest.raises(dnb.InputError, match="differs in notebook"):
        again()
    with pytest.raises(dnb.InputError, match="holds a sweep"):
        dnb.run("screening", out=out, replace=True)
    with pytest.raises(dnb.InputError, match="holds other files"):
        dnb.sweep("screening", {"seed": [0]}, out=tmp_path)
    assert contents(out) == before


def test_a_run_replaces_only_on_request_and_only_with_a_finished_result(toy, tmp_path):
    options = {"out": tmp_path / "run", "notebook": toy}
    report = dnb.run("screening", **options)
    first = report.read_text()
    assert dnb.run("screening", **options).read_text() == first  # a rerun would draw a new token
    with pytest.raises(dnb.InputError, match="--replace"):
        dnb.run("screening", {"seed": 1}, **options)
    with pytest.raises(Exception, match="no people"):
        dnb.run("screening", {"seed": 1, "broken": True}, replace=True, **options)
    assert dnb.run("screening", **options).read_text() == first
    assert dnb.run("screening", {"seed": 1}, replace=True, **options).read_text() != first


def test_findings_reach_the_top_of_the_stored_notebook(toy, tmp_path):
    notebook = nbformat.read(toy, 4)
    steps = [
        "import dementia_nb as dnb\npaper = dnb.Writeup.begin('screening', globals())",
        "paper.answer()",
        "paper.say('finding', 'One.'); paper.say('results', 'A detail.')",
        "paper.say('finding', 'Two.'); paper.say('finding', 'One.'); paper.finish()",
    ]
    notebook.cells[1:] = map(nbformat.v4.new_code_cell, steps)
    nbformat.write(notebook, toy)
    dnb.run("screening", out=tmp_path / "run", notebook=toy)
    stored = nbformat.read(tmp_path / "run/screening/notebook.ipynb", 4)
    (top,) = stored.cells[-3].outputs
    assert top.data["text/plain"].split() == ["One.", "Two."]
    assert len(stored.cells[-1].outputs) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sweep screening -g sede 0,1", "Did you mean 'seed'"),
        ("sweep screening -g sex female,mail", "Did you mean 'male'"),
        ("sweep screening -g seed 0,1.5", "whole number"),
        ("sweep screening -g cutoffs 0.5,50", "cutoffs"),
        ("sweep screening -g seed 0,1 -p seed 2", "both in the grid and fixed"),
        ("sweep screening", "grid is empty"),
        ("sweep subtypes -g seed 0,1 -p cutoffs 0.5", "no parameter 'cutoffs'"),
        ("sweep subtypes -g data simulated,absent.csv", "absent.csv"),
        ("run screening -p data paqid", "paquid"),
        ("run -p seed 1 -p seed 2", "given twice"),
    ],
)
def test_slips_are_refused_before_anything_starts(arguments, message, tmp_path, capsys):
    assert main([*arguments.split(), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", ["run screening", "sweep screening -g seed 0,1"])
@pytest.mark.parametrize("data", ["huge.csv", "small.csv,huge.csv"])
def test_an_oversized_file_is_refused_before_any_is_hashed(
    command, data, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("hashlib.file_digest", lambda *_: pytest.fail("a file was hashed"))
    Path("small.csv").write_text("id\n1\n")
    Path("huge.csv").touch()
    os.truncate("huge.csv", 2**36)  # sparse, so it takes no room
    assert main([*command.split(), "-p", "data", data, "-p", "case", "id", "--out", "out"]) == 2
    assert "the limit" in capsys.readouterr().err and not Path("out").exists()


@pytest.fixture
def cluster(tmp_path):
    """A Dask scheduler and two workers on loopback."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--nthreads", "1", "--no-nanny"]
    environment = {**os.environ, "DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
    processes = [
        subprocess.Popen([BIN / "dask", *command, *local], cwd=tmp_path, env=environment)
        for command in (["scheduler", "--port", str(port)], worker, worker)
    ]
    yield address, processes[1:]
    for process in processes:
        process.kill()
        process.wait()


def test_dask_equals_local_although_a_worker_dies(cluster, tmp_path):
    address, workers = cluster
    from distributed import Client

    with Client(address, timeout=120) as client:
        client.wait_for_workers(2, timeout=120)
    grid = ["-g", "seed", "0,1,2", "-g", "cutoffs", "0.5,0.4", "-p", "sequel", "false"]
    command = [BIN / "dementia-nb", "sweep", "screening", *grid]
    remote, local = tmp_path / "remote", tmp_path / "local"
    with subprocess.Popen([*command, "--scheduler", address, "--out", remote]) as process:
        try:
            wait_until(lambda: records(remote) and psutil.Process(workers[0].pid).children())
            workers[0].kill()
            assert len(records(remote)) < 6
            assert process.wait(timeout=300) == 0
        finally:
            process.kill()
    assert not psutil.Process(workers[1].pid).children()
    subprocess.run([*command, "--out", local], check=True)

    assert len(records(remote)) == 6
    for table in local.rglob("*.csv"):
        assert table.read_text() == (remote / table.relative_to(local)).read_text()

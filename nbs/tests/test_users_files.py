"""Nothing of the user's is deleted or overwritten, and nothing of a participant's left behind."""

import json
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pandas as pd
import psutil
import pytest
from toy_study import BIN, contents, holding, wait_until, write_toy

import dementia_nb as dnb
from dementia_nb.common.checksums import CHECKSUMS, LOCK
from dementia_nb.runs.folders import check_study_folder
from dementia_nb.runs.report import write_report
from dementia_nb.runs.run import stored_key
from dementia_nb.runs.writeup import Writeup

SAVED = Path(__file__).with_name("saved")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    toy = write_toy(folder)
    dnb.run("screening", out=folder / "run", notebook=toy)
    dnb.sweep("screening", {"seed": [0]}, out=folder / "sweep", notebook=toy)
    return folder


@pytest.fixture
def home(made, tmp_path):
    """A folder with the toy study, a finished `run` and a finished `sweep`."""
    return shutil.copytree(made, tmp_path / "home")


@pytest.fixture
def no_work(monkeypatch):
    monkeypatch.setattr("dementia_nb.runs.run.execute", lambda *_: pytest.fail("work started"))


def replace(home, out="run", **parameters):
    options = {"out": home / out, "notebook": home / "toy.ipynb", "replace": True}
    return dnb.run("screening", {"seed": 1, **parameters}, **options)


def sweep_again(home, out="sweep"):
    return dnb.sweep("screening", {"seed": [0, 1]}, out=home / out, notebook=home / "toy.ipynb")


def add(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"id\nThe user's {name}\n")
    return {folder / name: (folder / name).read_bytes() for name in names}


def refused(action, home, message):
    before = contents(home)
    with pytest.raises(dnb.InputError, match=message):
        action(home)
    after = {path: found for path, found in contents(home).items() if path in before or found}
    assert after == before


def test_replacing_keeps_what_the_user_added_and_drops_what_is_stale(home):
    folder = home / "run/screening"
    added = add(folder, "visits.csv", "latex/paper.tex", "private/key.csv", "drafts/one.txt")
    replace(home, data=folder / "visits.csv", case="id")
    assert added.items() < contents(folder).items()
    assert pd.read_csv(folder / "counts.csv")["seed"].item() == 1
    assert not list(folder.rglob("first.*"))


def test_a_repeated_sweep_keeps_what_the_user_added(home):
    run = next(home.glob("sweep/runs/*")).relative_to(home / "sweep")
    added = add(home / "sweep", "summary/notes.txt", "summary/figures/mine.png", f"{run}/R/a.R")
    assert sweep_again(home).reused == 1
    assert added.items() < contents(home).items()
    assert "2 of 2 runs" in (home / "sweep/report.html").read_text()


EDITED = {
    replace: "report.html screening/counts.csv screening/first.csv screening/record.json "
    "screening/notebook.ipynb screening/participants.csv screening/latex/counts.tex",
    sweep_again: "report.html runs.csv summary.csv sweep.json summary/rates.csv",
}


@pytest.mark.parametrize(("action", "name"), [(a, n) for a in EDITED for n in EDITED[a].split()])
def test_an_edited_file_is_named_before_the_work_starts(home, no_work, action, name):
    with (home / ("run" if action is replace else "sweep") / name).open("a") as file:
        file.write("\n")
    refused(action, home, f"{name} has been edited")


def test_a_users_file_with_the_name_of_a_result_to_come_is_refused(home, no_work):
    add(home, "sweep/summary/failures.csv")
    refused(sweep_again, home, "failures.csv was not written by")
    toy = write_toy(home, before='if False:\n    paper.table("extra", None, "")')
    add(toy.parent, "run/screening/extra.csv")
    refused(replace, home, "extra.csv was not written by")


def test_a_computed_name_is_refused_with_nothing_lost(home):
    toy = home / "toy.ipynb"
    toy.write_text(toy.read_text().replace('\\"counts\\"', "f'seed_{seed}'"))
    add(home, "run/screening/seed_1.csv")
    refused(replace, home, "seed_1.csv was not written by")


def test_a_result_that_is_an_input_is_not_replaced(home, no_work):
    ours = home / "run/screening/participants.csv"
    refused(lambda home: replace(home, data=ours, case="id"), home, "participants.csv is an input")


@pytest.mark.parametrize("manifest", ["{}", '{"format": 1, "study": "screening", "grid": ["a"]}'])
def test_a_users_sweep_json_does_not_make_a_sweep_folder(home, no_work, manifest):
    add(home, "own/summary.csv", "own/runs.csv", "own/summary/notes.txt")
    (home / "own/sweep.json").write_text(manifest)
    refused(lambda home: sweep_again(home, "own"), home, "holds other files")


@pytest.mark.parametrize(
    "name", ["report.html", ".unfinished/draft", ".unfinished", LOCK, CHECKSUMS]
)
def test_a_users_file_with_one_of_our_names_is_refused(home, no_work, name):
    add(home / "own", name)
    refused(lambda home: replace(home, "own"), home, name.split("/")[0])


def test_only_our_scratch_is_taken_from_a_killed_commands_leftovers(home, no_work):
    kept = add(home / "run/.unfinished", "rescued/notes.txt")
    add(home / "run/.unfinished", "tmpa1b2c3d4/participants.csv")
    (home / "run/.unfinished/.gitignore").write_text("*\n")
    replace(home, seed=0)
    assert kept.items() < contents(home).items() and not list(home.rglob("tmpa1b2c3d4"))


@pytest.mark.parametrize(
    "name",
    [
        *("run/screening", "run/screening/latex", "run/screening/counts.csv", "run/report.html"),
        *("run/.unfinished", f"run/{LOCK}", "sweep/summary", "sweep/summary.csv", "sweep/runs"),
    ],
)
def test_nothing_is_written_through_or_over_a_link(home, no_work, name):
    link, target = home / name, home / "elsewhere"
    if link.exists():
        link.rename(target)
    link.symlink_to(target)
    refused(replace if name.startswith("run") else sweep_again, home, name)
    assert link.is_symlink()


def test_paths_that_lead_out_of_the_folder_are_not_followed(home):
    folder = home / "run/screening"
    outside = Path(shutil.copy(folder / "counts.csv", home / "mine.png"))
    listing, record = (
        json.loads((folder / name).read_text()) for name in (CHECKSUMS, "record.json")
    )
    listing["sha256"] |= dict.fromkeys(
        ["../../mine.png", str(outside)], listing["sha256"]["counts.csv"]
    )
    (folder / CHECKSUMS).write_text(json.dumps(listing))
    replace(home)
    assert outside.exists()

    (folder / CHECKSUMS).unlink()
    figure = {"kind": "figure", "section": "results", "text": "", "width": 1}
    record["items"] += [{**figure, "name": name} for name in ("../../../mine", str(home / "mine"))]
    (folder / "record.json").write_text(json.dumps(record))
    assert "<img" not in write_report(home / "run").read_text()
    replace(home)
    assert outside.exists()


def by_hand(out, value):
    paper = Writeup("screening", {"out": out})
    paper.table("counts", pd.DataFrame({"value": [value]}), "Counts.")
    return paper


def test_a_notebook_rerun_by_hand_spares_the_users_files(tmp_path):
    by_hand(tmp_path, 1).finish()
    added = add(tmp_path, "screening/notes.txt", "screening/notebook.ipynb", "sweep.json")
    by_hand(tmp_path, 2).finish()
    assert pd.read_csv(tmp_path / "screening/counts.csv")["value"].item() == 2
    assert added.items() < contents(tmp_path).items()

    begun = by_hand(tmp_path, 3)
    add(tmp_path, "screening/counts.csv")
    refused(lambda out: by_hand(out, 3), tmp_path, "counts.csv has been edited")
    refused(lambda out: begun.finish(), tmp_path, "counts.csv has been edited")


def test_a_failed_rename_restores_the_old_results(tmp_path, monkeypatch):
    by_hand(tmp_path, 1).finish()
    rename = Path.rename

    def fail_on_the_new_record(source, target):
        if source.match("new/record.json"):
            raise PermissionError(13, "Permission denied")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", fail_on_the_new_record)
    refused(lambda out: by_hand(out, 2).finish(), tmp_path, "Cannot write to .*Permission denied")


def test_a_model_is_saved_over_its_own_kind_alone(tmp_path):
    model = dnb.RiskModel.load(SAVED / "risk_model_1.json")
    add(tmp_path, "visits.csv")
    shutil.copy(SAVED / "subtype_model_1.json", tmp_path / "other.json")
    (tmp_path / "link.json").symlink_to("visits.csv")
    for name in ("visits.csv", "other.json", "link.json", "."):
        refused(lambda folder, name=name: model.save(folder / name), tmp_path, "left as it is")
    older = Path(shutil.copy(SAVED / "risk_model_1.json", tmp_path))
    older.write_text(older.read_text() + "\n\n")
    model.save(older)
    assert older.read_text().endswith("}\n")


@pytest.fixture
def format_1(home):
    """A sweep of format 1 in `home / "old"`, and the folder of its one run."""
    shutil.unpack_archive(SAVED / "sweep_1.tar.xz", home / "old", filter="data")
    return next(home.glob("old/runs/*"))


def test_replacing_format_1_sets_its_files_aside_and_leaves_the_users(home, format_1, made):
    folder = format_1 / "screening"
    shutil.copy(made / "run/report.html", format_1)
    add(folder, "auc.csv")  # an edit
    old = {path.relative_to(folder): found for path, found in contents(folder).items()}
    added = add(folder, "visits.csv", "figures/mine.png")
    replace(home, format_1, data=folder / "visits.csv", case="id")
    assert added.items() < contents(folder).items()
    assert {name: (folder / "private/earlier_results" / name).read_bytes() for name in old} == old
    assert [path.name for path in folder.glob("figures/*")] == ["mine.png"]
    assert (format_1 / "private/earlier_results/report.html").exists()


def test_a_sweep_of_format_1_is_recognised_and_loses_nothing(home, format_1):
    refused(lambda home: replace(home, "old"), home, "holds a sweep")
    table = (home / "old/summary.csv").read_bytes()
    with pytest.raises(dnb.InputError, match="would not produce"):
        sweep_again(home, "old")
    shutil.rmtree(format_1)
    assert sweep_again(home, "old").failures.empty
    assert (home / "old/private/earlier_results/summary.csv").read_bytes() == table


def test_a_report_of_format_1_withholds_the_users_own_participants(format_1):
    assert write_report(format_1).read_text().count("<img") == 3
    record = format_1 / "screening/record.json"
    record.write_text(record.read_text().replace('"simulated": true', '"simulated": false'))
    report = write_report(format_1).read_text()
    assert "<img" not in report and report.count("may show single participants") == 3


def test_a_folder_of_format_2_opens(tmp_path):
    shutil.unpack_archive(SAVED / "run_2.tar.xz", tmp_path, filter="data")
    assert stored_key(tmp_path / "screening")[:8] == "1b0d26fd"
    assert "For the first seed alone" in write_report(tmp_path).read_text()
    check_study_folder(tmp_path / "screening")
    add(tmp_path, "screening/counts.csv")
    refused(lambda out: check_study_folder(out / "screening"), tmp_path, "has been edited")


COMMANDS = {"run": ["-p", "seed", "2"], "sweep": ["-g", "seed", "2,3,4", "--workers", "2"]}


def start(command, toy, out, *more, **options):
    words = [command, "screening", *COMMANDS[command], "--notebook", toy, "--out", out, *more]
    return subprocess.Popen(
        [BIN / "dementia-nb", *words], stderr=subprocess.PIPE, text=True, **options
    )


def last_words(process):
    """The lines of stderr, without progress bars."""
    lines = process.communicate(timeout=120)[1].splitlines()
    return [line for line in lines if line.strip() and "%|" not in line]


def as_in_a_terminal():
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_stopped_command_leaves_no_data_and_no_kernel(tmp_path, command, stop):
    out, gate, toy = tmp_path / "out", tmp_path / "gate", write_toy(tmp_path)
    with start(command, toy, out, "-p", "gate", gate, preexec_fn=as_in_a_terminal) as process:
        try:
            wait_until(Path(f"{gate}.reached").exists)
            kernels = psutil.Process(process.pid).children(recursive=True)
            assert kernels and list(out.rglob("participants.csv"))
            process.send_signal(stop)
            (line,) = last_words(process)
        finally:
            process.kill()
    assert "stopped" in line and process.returncode == 128 + stop
    assert not any(kernel.is_running() for kernel in kernels)
    assert not holding(out, "PERSON17") and not (out / ".unfinished").exists()


@pytest.mark.parametrize(
    ("command", "limit"),  # the kernel's largest file; the last leaves the command to fail
    [("run", 1500), ("sweep", 400), ("run", 6000)],
)
def test_a_failed_write_ends_in_one_line(tmp_path, command, limit):
    cap = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))"

    def cap_the_command():
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    out, toy = tmp_path / "out", write_toy(tmp_path, before=cap)
    with start(command, toy, out, preexec_fn=cap_the_command) as process:
        (line,) = last_words(process)
    assert "Cannot write" in line and "File too large" in line and process.returncode == 2
    assert not holding(out, "PERSON17")

"""A stand-in for the screening study that costs nothing, for tests of runs and sweeps."""

import sys
import time
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from dementia_nb.runs.parameters import packaged_notebook, parameters_cell

BIN = Path(sys.executable).parent
BODY = """
import secrets, time
from pathlib import Path
import pandas as pd
from dementia_nb.runs.writeup import Writeup

paper = Writeup.begin("screening", globals())
paper.participants(paper.once(pd.DataFrame, {"subject": ["PERSON" + "17"]}))
if broken and seed == 1:
    raise ZeroDivisionError("no people")
paper.say("finding", paper.once(secrets.token_hex, 8 + seed))
paper.table("counts", pd.DataFrame({"seed": [seed]}), "Counts.")
if seed == 0:
    paper.table("first", pd.DataFrame({"seed": [seed]}), "For the first seed alone.")
row = {"measure": "sensitivity", "group": "female", "cutoff": cutoffs[0]}
paper.measures(pd.DataFrame([{**row, "value": cutoffs[0] + seed / 100}]))
paper.finish()
if gate and seed >= 2:
    Path(f"{gate}.reached").touch()
    while not Path(gate).exists():
        time.sleep(0.05)
"""


def write_toy(folder, settings="", before=""):
    """The notebook's path. `settings` joins its parameters cell, and `before` is run first."""
    parameters = parameters_cell(packaged_notebook("screening"))
    parameters += f"\ngate = None\nbroken = False\n{settings}"
    first = new_code_cell(parameters, metadata={"tags": ["parameters"]})
    nbformat.write(new_notebook(cells=[first, new_code_cell(before + BODY)]), folder / "toy.ipynb")
    return folder / "toy.ipynb"


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def holding(folder, text):
    """The files whose path or contents hold `text`."""
    named = {str(path.relative_to(folder)): found for path, found in contents(folder).items()}
    return {name for name, found in named.items() if text in name or text.encode() in found}

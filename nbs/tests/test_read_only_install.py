"""The compiled loops run where Numba has nowhere to keep its cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dementia_nb as dnb

pytestmark = pytest.mark.skipif(os.name == "nt", reason="The home folder is not set by $HOME")

USE_THE_LIBRARY = """
from importlib import import_module
from pathlib import Path

import numpy as np

import dementia_nb
from dementia_nb.common.neighbours import nearest

assert Path(dementia_nb.__file__).parent.samefile("dementia_nb")
for file in Path("dementia_nb").rglob("*.py"):
    if "numba" in file.read_text("utf-8") or "@compiled" in file.read_text("utf-8"):
        import_module(".".join(file.with_suffix("").parts))
print(nearest(np.array([[4.0]]), np.array([[0.0], [5.0], [9.0]]), k=1)[0].item())
"""

ASK_NUMBA_TO_CACHE = """
from numba import njit

from dementia_nb.common.neighbours import sample_rows

njit(cache=True)(sample_rows)
"""


@pytest.fixture
def install(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(dnb.__file__).parent, tmp_path / "dementia_nb", ignore=ignored)


def lock(install):
    # A file where each folder should go stops even root, whom permissions would not.
    for folder in {file.parent for file in install.rglob("*.py")}:
        (folder / "__pycache__").touch()
    (install.parent / "home").touch()


def run_python(install, code):
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    environment["HOME"] = str(install.parent / "home")
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, cwd=install.parent, env=environment, capture_output=True, text=True
    )


def test_compiled_code_runs_with_nowhere_to_write(install):
    lock(install)
    assert "no locator available" in run_python(install, ASK_NUMBA_TO_CACHE).stderr
    result = run_python(install, USE_THE_LIBRARY)
    assert result.stdout.strip() == "1", result.stderr


def test_compiled_code_is_kept_where_it_can_be(install):
    result = run_python(install, USE_THE_LIBRARY)
    assert result.stdout.strip() == "1", result.stderr
    assert list(install.glob("common/__pycache__/neighbours.*.nbi"))

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def outside_file():
    """Finds a file of real data by its path from $DEMENTIA_NB_DATA, or skips the test."""

    def find(name):
        folder = os.environ.get("DEMENTIA_NB_DATA")
        if not folder or not Path(folder, name).exists():
            pytest.skip(f"{name} is not in $DEMENTIA_NB_DATA")
        return Path(folder, name)

    return find

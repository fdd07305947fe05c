"""Builds the package from the metadata in settings.ini."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import find_packages, setup

parser = ConfigParser(interpolation=None)
parser.read("settings.ini", encoding="utf-8")
settings = parser["DEFAULT"]

# Folders outside the package that ship inside it.
SHIPPED = {"dementia_nb.data": "data", "dementia_nb.notebooks": "nbs"}

setup(
    name=settings["name"],
    version=settings["version"],
    description=settings["description"],
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license=settings["license"],
    python_requires=settings["python"],
    install_requires=settings["requirements"].split(),
    extras_require={
        extra: settings[f"{extra}_requirements"].split() for extra in ("dask", "lab", "dev")
    },
    entry_points={"console_scripts": [settings["scripts"]]},
    packages=[*find_packages(include=["dementia_nb*"]), *SHIPPED],
    package_dir={"dementia_nb": "dementia_nb", **SHIPPED},
    include_package_data=False,
    # Named patterns only, so that a user's own files under data/ never reach a wheel.
    package_data={
        "dementia_nb": ["py.typed", "*.pyi"],
        "dementia_nb.data": ["reference/*.csv", "templates/*"],
        "dementia_nb.notebooks": ["studies/*.ipynb", "0*/*_summary.ipynb"],
    },
)

"""Every public name explains its parameters and result, and its example runs."""

import doctest
import inspect
from functools import cached_property

import pytest
from docstring_parser import DocstringStyle, parse
from matplotlib.figure import Figure

import dementia_nb as dnb

NAMES = sorted(dnb.__all__)


def parameters_of(thing):
    return [name for name in inspect.signature(thing).parameters if name not in ("self", "cls")]


def described(thing):
    docstring = parse(inspect.getdoc(thing) or "", DocstringStyle.NUMPYDOC)
    explained = (entry.arg_name for entry in docstring.params if entry.description)
    return docstring, {name.strip(" *\\") for entry in explained for name in entry.split(",")}


def check_function(function):
    docstring, explained = described(function)
    assert docstring.short_description, function
    assert set(parameters_of(function)) <= explained, function
    if inspect.signature(function).return_annotation is not None:
        assert docstring.returns and docstring.returns.description, function


@pytest.mark.parametrize("name", NAMES)
def test_parameters_and_results_are_explained(name):
    thing = getattr(dnb, name)
    if not inspect.isclass(thing):
        check_function(thing)
        return
    if not issubclass(thing, Exception):
        assert {x for x in parameters_of(thing) if x[0] != "_"} <= described(thing)[1]
    for member in (x for x in dir(thing) if x[0] != "_"):
        found = getattr(thing, member)
        if isinstance(found, property | cached_property):
            assert found.__doc__, member
        elif inspect.isroutine(found) and "dementia_nb" in getattr(found, "__module__", ""):
            check_function(found)


@pytest.mark.parametrize("name", NAMES)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    thing = getattr(dnb, name)
    assert ">>> import dementia_nb as dnb" in inspect.getdoc(thing)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for example in doctest.DocTestFinder().find(thing, name, globs={}):
        runner.run(example)
    assert runner.failures == 0


@pytest.mark.parametrize("name", [name for name in NAMES if name.startswith("plot_")])
def test_plots_take_axes_or_a_figure(name):
    assert {"ax", "figure"} & set(parameters_of(getattr(dnb, name)))


def test_plots_draw_on_the_readers_figure():
    figure = Figure()
    assert dnb.plot_quantile_cases(dnb.screen(dnb.simulate_visits(60)), figure=figure) is figure
    assert len(figure.axes) == 2

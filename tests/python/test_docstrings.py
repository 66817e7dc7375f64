"""Everything public says what it takes, gives and raises, and its examples print what they show."""

import ast
import doctest
import inspect
import re
import textwrap
from pathlib import Path

import numpy as np
import pytest

import slicekit as sk
import slicekit.dask
import slicekit.torch

CONVENTIONS = [module for module in map(vars(sk).get, sk.__all__) if inspect.ismodule(module)]
EXPORTED = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in [sk, sk.dask, sk.torch, *CONVENTIONS]
    for name in module.__all__
    if name != "__version__"
} | {"slicekit": sk}
# Functions make these, so their constructors are not for users.
MADE_BY_FUNCTIONS = (sk.Archive, sk.LazyArray, sk.torch.Acceleration)
# These are checked by the verb that they are given to.
NEVER_RAISE = (sk.Window, sk.Segments, sk.Along, sk.Outer, sk.Part)


def is_public(name):
    return not name.startswith("_") or name == "__call__"


MEMBERS = {
    f"{name}.{attribute}": member
    for name, owner in EXPORTED.items()
    if inspect.isclass(owner)
    for attribute, member in vars(owner).items()
    if is_public(attribute) and not inspect.ismemberdescriptor(member)
}
PUBLIC = EXPORTED | MEMBERS


def definitions(scope, prefix):
    for node in scope.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield f"{prefix}.{node.name}", node
        if isinstance(node, ast.ClassDef):
            yield from definitions(node, f"{prefix}.{node.name}")


# In reverse, because the first of a function's overloads has the docstring.
STUB = ast.parse(Path(sk.__file__).with_name("_core.pyi").read_text())
STUBS = dict(reversed(list(definitions(STUB, "slicekit"))))


def definition_of(name):
    """The source that an editor shows."""
    if name in STUBS:
        return STUBS[name]
    source = inspect.getsource(getattr(PUBLIC[name], "fget", PUBLIC[name]))
    return ast.parse(textwrap.dedent(source)).body[0]


def section(text, title):
    found = re.search(rf"^{title}:\n((?: .*\n?)+)", text, re.MULTILINE)
    return found[1] if found else ""


def parameters_of(node):
    if isinstance(node, ast.ClassDef):
        makers = [m for m in node.body if getattr(m, "name", "") in ("__init__", "__new__")]
        return parameters_of(makers[0]) if makers else []
    given = node.args
    every = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return [p.arg for p in every if p and p.arg not in ("self", "cls")]


@pytest.mark.parametrize("name", EXPORTED)
def test_each_exported_name_has_an_example_that_holds(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = EXPORTED[name].__doc__
    examples = doctest.DocTestParser().get_doctest(text, {"np": np, "sk": sk}, name, None, 0)
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert result.attempted > 0
    assert result.failed == 0


@pytest.mark.parametrize("name", [n for n in PUBLIC if callable(PUBLIC[n])])
def test_arguments_results_and_errors_are_described(name):
    node = definition_of(name)
    text = ast.get_docstring(node)
    assert text
    parameters = [] if PUBLIC[name] in MADE_BY_FUNCTIONS else parameters_of(node)
    assert re.findall(r"^    (\w+):", section(text, "Args"), re.MULTILINE) == parameters
    if isinstance(node, ast.FunctionDef):
        assert bool(section(text, "Returns")) == (ast.unparse(node.returns) != "None")
    if parameters and PUBLIC[name] not in NEVER_RAISE:
        assert section(text, "Raises")


@pytest.mark.parametrize(
    "name", [n for n in PUBLIC if n in STUBS or isinstance(PUBLIC[n], property)]
)
def test_help_shows_what_the_stub_file_says(name):
    """A property that is written in Python is its own stub. A compiled one has no source."""
    text = ast.get_docstring(definition_of(name))
    assert text
    assert text in PUBLIC[name].__doc__


def test_the_verbs_have_signatures():
    assert str(inspect.signature(sk.get)) == "(x, index, *, out=None, mode='raise', fill=0)"
    assert str(inspect.signature(sk.Tensor)) == "(array, requires_grad=False)"

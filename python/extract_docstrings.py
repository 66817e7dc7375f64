"""Prints the docstrings of a stub file as a C++ header, so that `help` shows what editors do."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

Definition = ast.FunctionDef | ast.ClassDef


def definitions(scope: ast.Module | ast.ClassDef, prefix: str) -> Iterator[tuple[str, Definition]]:
    for node in scope.body:
        if isinstance(node, Definition):
            yield prefix + node.name.strip("_"), node
        if isinstance(node, ast.ClassDef):
            yield from definitions(node, f"{node.name}_")


def signature(function: ast.FunctionDef) -> str:
    """The parameters as `inspect` reads them from a built-in's docstring: without types."""
    parameters = function.args
    parameters.args = [parameter for parameter in parameters.args if parameter.arg != "cls"]
    for parameter in parameters.args + parameters.kwonlyargs:
        parameter.annotation = None
    return ast.unparse(parameters)


def constant(name: str, text: str) -> str:
    return f'inline constexpr const char* {name} = R"doc({text})doc";'


def main(stub: Path) -> None:
    named = list(definitions(ast.parse(stub.read_text()), ""))
    # Of a function's overloads, the last has the defaults of the real one.
    functions = {name: node for name, node in named if isinstance(node, ast.FunctionDef)}
    print("#pragma once\nnamespace slicekit::python::doc {")
    for name, node in named:
        if (text := ast.get_docstring(node)) is None:
            continue
        print(constant(name, text))
        # nanobind adds signatures itself. What is defined through Python's C interface needs this.
        if function := functions.get(name, functions.get(f"{name}_new")):
            header = f"{node.name}({signature(function)})\n--\n\n"
            print(constant(f"{name}_with_signature", header + text))
    print("}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

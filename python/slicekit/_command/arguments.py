"""The command line."""

import argparse
import functools
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from slicekit._core import __version__, _modes

_EXAMPLES = """\
examples:
  slicekit info model.safetensors
  slicekit info models/gpt2/
  slicekit get tokens.npy '-20:'
  slicekit get tokens.bin '[[7, 2]]' --dtype uint16 --shape -1,512
  slicekit get images.npy '[::2, ..., ::-1]' -o flipped.npy
  slicekit get model.safetensors '[[3, 1]]' --tensor wte.weight
  slicekit get model.safetensors.index.json ':, :1024' --tensor lm_head.weight -o shard.safetensors
  slicekit get tokens.npy 'window([0, 900], 8, lengths=[8, 5])' --fill -1
  slicekit get image.npy 'window(-4, 40), window(35, 40, step=-1)' --mode reflect -o crop.npy
  slicekit get scores.npy 'along([[2, 0], [1, 1]], axis=1)'
  slicekit get table.npy 'outer[[0, 5], [3, 1, 2]]'
  slicekit explain tokens.npy 'window([0, 4096], 512)'
  slicekit run train.py --epochs 1

INDEX is typed as in Python, with or without the subscript's own brackets:
'[1,2]' is x[1,2], and rows 1 and 2 are '[[1,2]]'. Quote it, because shells expand brackets.

modes, for a position outside its axis in a list or a window:
  raise      is an error
  clip       moves inside, with its whole window
  drop       reads --fill
  wrap, edge, reflect, symmetric
             is folded into the axis, as numpy.pad does"""

# No real argument can hold this, so it marks those that argparse would take for options.
_NOT_AN_OPTION = "\0"
_NEGATIVE = r"-[^A-Za-z-]|-$|-[Ii]nf"


class UsageError(Exception):
    pass


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        options.setdefault("epilog", _EXAMPLES)
        # To find the terminal's width, argparse would import shutil and three compressors.
        formatter = functools.partial(argparse.RawDescriptionHelpFormatter, width=80)
        super().__init__(formatter_class=formatter, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message.replace(_NOT_AN_OPTION, '')}; see '{self.prog} --help'")


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    if list(arguments[:1]) == ["run"]:
        # All that follows the script is its own, `--` and `--help` included.
        count = 3 if list(arguments[1:2]) == ["--"] else 2
        parsed = _parser().parse_args(arguments[:count])
        parsed.arguments = arguments[count:]
        return parsed
    marked = [_NOT_AN_OPTION * bool(re.match(_NEGATIVE, a)) + a for a in arguments]
    return _parser().parse_args(marked)


def _text(argument: str) -> str:
    return argument.removeprefix(_NOT_AN_OPTION)


def _shape(argument: str) -> tuple[int, ...]:
    """A length has no leading zero, so 1,024 is refused and not taken for two axes."""
    text = _text(argument).replace("\N{MINUS SIGN}", "-").strip()
    inner = text[1:-1] if text[:1] + text[-1:] in ("()", "[]") else text
    lengths = re.split(r"\s*[,xX*\N{MULTIPLICATION SIGN}]\s*|\s+", inner.strip().removesuffix(","))
    try:
        return () if text and not inner else tuple(int(length, 0) for length in lengths)
    except ValueError:
        message = f"{text!r} is not a shape, such as -1,512 or 100x512"
        raise argparse.ArgumentTypeError(message) from None


def _offset(argument: str) -> int:
    try:
        return int(_text(argument), 0)
    except ValueError:
        message = f"{_text(argument)!r} is not a number of bytes, such as 1024 or 0x400"
        raise argparse.ArgumentTypeError(message) from None


def _parser() -> _Parser:
    parser = _Parser(
        prog="slicekit", description="Reads parts of the arrays in a file, or speeds up a script."
    )
    parser.add_argument("--version", action="version", version=f"slicekit {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    info = _add_command(commands, "info", "list the arrays in a file")
    info.add_argument("--tensor", type=_text, metavar="NAME", help="list only this array")
    get = _add_command(commands, "get", "print part of an array, or write it to a file")
    explain = _add_command(commands, "explain", "show what get would read, without reading it")
    for command in (get, explain):
        command.add_argument("index", type=_text, nargs="+", metavar="INDEX", help="as in Python")
        command.add_argument(
            "--tensor", type=_text, metavar="NAME", help="which array, if the file has several"
        )
        command.add_argument(
            "--mode",
            choices=_modes,
            default="raise",
            metavar="MODE",
            help="what a position outside its axis means; see below",
        )
    get.add_argument(
        "--fill",
        type=_text,
        metavar="VALUE",
        help="what is read under --mode drop and beyond a window's lengths; zero by default",
    )
    get.add_argument("-o", "--output", type=_text, metavar="OUT", help=".npy or .safetensors")
    get.add_argument("--force", action="store_true", help="replace OUT if it exists")
    summary = "run a PyTorch script with faster indexing, and report where its time went"
    run = commands.add_parser("run", help=summary, description=f"R{summary[1:]}.", epilog=None)
    run.add_argument("script", type=_text, metavar="SCRIPT", help="a Python file")
    run.add_argument("arguments", type=_text, nargs="*", metavar="ARGUMENT", help="for the script")
    return parser


def _add_command(commands: Any, name: str, summary: str) -> Any:
    command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
    kinds = ".npy, .npz, .safetensors, an index.json, a model's folder, or a raw file"
    command.add_argument("file", type=_text, metavar="FILE", help=kinds)
    raw = command.add_argument_group("for a raw file, which has no header")
    raw.add_argument("--dtype", type=_text, help="as in NumPy: uint16, bfloat16, '>f4'")
    raw.add_argument("--shape", type=_shape, help="as 100x512, or -1,512 for as many rows as fit")
    raw.add_argument("--offset", type=_offset, default=0, metavar="BYTES", help="skip this many")
    return command

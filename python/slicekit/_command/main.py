"""Runs a command, and turns any failure into one line."""

import argparse
import contextlib
import io
import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn

from slicekit import _core
from slicekit._boxes import Resolved
from slicekit._command import printing, progress, writing
from slicekit._command.arguments import UsageError, parse
from slicekit._command.fills import parse_fill
from slicekit._files.arrays import Archive
from slicekit._files.opening import choose, open


class _Stopped(BaseException):
    """Unwinds the stack on a signal, so that a partial file is removed."""


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        with _flushing():
            parsed = parse(sys.argv[1:] if arguments is None else arguments)
            if parsed.command != "run":
                _prepare_process()
                _run(parsed)
                return 0
            from slicekit._command import running

            script = running.prepare(parsed.script, parsed.arguments)
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except _Stopped as stop:
        return _fail(f"stopped by {signal.Signals(stop.args[0]).name}", 128 + stop.args[0])
    except OSError as error:
        name = "" if error.filename is None else f": {os.fsdecode(error.filename)!r}"
        return _fail(f"{error.strerror or error}{name}", 1)
    except Exception as error:
        return _fail(str(error) or type(error).__name__, 2 if isinstance(error, UsageError) else 1)
    return script()


def _prepare_process() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _stop)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.simplefilter("ignore", UserWarning)  # NumPy's, about files from Python 2.


@contextlib.contextmanager
def _flushing() -> Iterator[None]:
    """Otherwise Python would flush at exit, and report a failure in its own words."""
    try:
        yield
    finally:
        try:
            print(end="", flush=True)
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise


def _stop(number: int, _: object) -> NoReturn:
    raise _Stopped(number)


def _fail(message: str, status: int) -> int:
    print(f"slicekit: {printing.escaped(message)}", file=sys.stderr)
    return status


def _run(arguments: argparse.Namespace) -> None:
    opened = open(
        arguments.file, dtype=arguments.dtype, shape=arguments.shape, offset=arguments.offset
    )
    if arguments.command == "info":
        is_whole = arguments.tensor is None and isinstance(opened, Archive)
        printing.print_info(opened if is_whole else choose(opened, arguments.tensor, "--tensor"))
        return
    # Bytes that are not UTF-8 must still reach the parser, which says where they are.
    index = _core.parse_index(" ".join(arguments.index).encode(errors="replace").decode())
    array = choose(opened, arguments.tensor, "--tensor")
    if arguments.command == "explain":
        with progress.showing("planning"):
            text = _core.explain(array, index, mode=arguments.mode)
        print(text)
        return
    resolved = Resolved(array.shape, index, arguments.mode)
    fill = parse_fill(arguments.fill, array.dtype)
    if arguments.output is None:
        printing.print_values(array, resolved, fill)
    else:
        writing.write(array, resolved, fill, Path(arguments.output), arguments.force)

"""The `slicekit` command."""

import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

import drawing
import slicekit as sk
from reference import assert_same
from slicekit import _startup
from slicekit._command import main, printing, progress, writing

X = np.arange(12, dtype=np.int32).reshape(3, 4)
COMMAND = [sys.executable, "-m", "slicekit"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    tensors = {"wte.weight": X, "half": np.ones(2, ml_dtypes.bfloat16), "a\x1b[2J\nb": X[0]}
    safetensors.numpy.save_file(tensors, "m.safetensors", {"note": "\x07"})


@pytest.fixture
def run(capsys, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def call(*arguments):
        return main.main(arguments), *capsys.readouterr()

    return call


def huge_file(rows):
    """It takes no room on the disk."""
    np.lib.format.open_memmap("huge.npy", "w+", np.uint8, (rows, 2**20))[-1, -1] = 7


@pytest.mark.parametrize(
    ("index", "printed"),
    [
        (["1,2"], "6"),
        (["[1,2]"], "6"),
        (["[[1,2]]"], "[[ 4,  5,  6,  7],\n [ 8,  9, 10, 11]]"),
        (["-1"], "[ 8,  9, 10, 11]"),
        (["-1,::-2"], "[11,  9]"),
        (["-1,", "-2:"], "[10, 11]"),
        (["--", "-1,-1"], "11"),
        ([" [ 0 , window(3, 2) ] ", "--mode", "wrap"], "[3, 0]"),
        (["--mode=drop", "0, [-1, 1]"], "[0, 1]"),
        (["segments([0, 2, 2, 3]), 1"], "[1, 1, 9]"),
        (["0, segments([0, 0, 2], total=2)"], "[1, 1]"),
        (["3:"], "[]"),
        (["0, window(-2, 7)", "--mode", "reflect"], "[2, 1, 0, 1, 2, 3, 2]"),
        (["1, window(3, 3, step=-2, lengths=2)", "--fill", "-1"], "[ 7,  5, -1]"),
        (["along([[3], [0], [1]], axis=1)"], "[[3],\n [4],\n [9]]"),
        (["outer[[2, 0], [3, 9]]", "--mode=edge"], "[[11, 11],\n [ 3,  3]]"),
    ],
)
def test_printing(run, index, printed):
    assert run("get", "x.npy", *index) == (0, printed + "\n", "")


@pytest.mark.parametrize(
    ("dtype", "text", "expected"),
    [
        ("u8", "18446744073709551615", 2**64 - 1),
        (">i2", " \u22121_000", -1000),
        ("f4", "-inf", -np.inf),
        ("f8", "NaN", np.nan),
        ("c8", "1-2j", 1 - 2j),
        ("?", "False", False),
        ("?", "1", True),
        ("U5", "<pad>", "<pad>"),
        ("M8[D]", "2020-02-29", "2020-02-29"),
        ("m8[s]", "NaT", "NaT"),
    ],
)
def test_fill(run, dtype, text, expected):
    np.save("x.npy", np.ones(1, dtype))
    assert run("get", "x.npy", "window(0, 1, lengths=0)", "--fill", text, "-o", "y.npy")[0] == 0
    assert_same(np.load("y.npy"), np.array([expected], dtype))


@pytest.mark.parametrize(
    ("dtype", "text"), [("f2", "1e10"), ("c8", "-1e39j"), ("M8[D]", "2020-01-01T12"), ("S2", "abc")]
)
def test_a_fill_that_does_not_fit_is_refused(run, dtype, text):
    np.save("x.npy", np.ones(1, dtype))
    status, output, error = run("get", "x.npy", "window(0, 1, lengths=0)", "--fill", text)
    assert (status != 0, output, error.count("\n")) == (True, "", 1)
    assert "is not a value of the array's type" in error


def test_a_long_window_is_printed_by_its_ends(run):
    index = f"0, window(5, {2**40}, step=-1, lengths={2**40 - 1})"
    assert run("get", "x.npy", index, "--mode=drop", "--fill=9")[1] == "[9, 9, 3, ..., 9, 9, 9]\n"
    printed = run("get", "x.npy", "0, window(-1, 6000002)", "--mode=reflect")[1]
    assert printed == "[1, 0, 1, ..., 2, 1, 0]\n"


def test_a_large_result_is_printed_by_its_ends(run):
    huge_file(5000)
    status, output, note = run("get", "huge.npy", "::-1")
    assert (status, output.splitlines()[0]) == (0, "[[0, 0, 0, ..., 0, 0, 7],")
    assert "shown in part" in note


def test_info_and_explain(run):
    assert run("info", "x.npy")[1] == "x.npy  (3, 4)  int32  48 B\n"
    listing = run("info", "m.safetensors")[1]
    assert r"a\x1b[2J\nb  (4,)    int32     16 B" in listing
    assert listing.endswith("3 arrays, 68 B\nmetadata note: \\x07\n")
    assert (
        "32 bytes in 1 range" in run("explain", "m.safetensors", "1:", "--tensor", "wte.weight")[1]
    )


@pytest.mark.parametrize(
    "shape",
    ["-1,4", "(-1, 4)", "[3,4]", "3x4", "3 X -1", " 3 4 ", "3,4,", "3*4", "\u22121\u00d74"],
)
def test_shapes_as_they_are_typed(run, shape):
    X.tofile("x.bin")
    listing = run("info", "x.bin", "--dtype", "int32", "--shape", shape)
    assert listing == (0, "x.bin  (3, 4)  int32  48 B\n", "")


def test_a_raw_file(run):
    X.astype(">i2").tofile("x.bin")
    options = ["--dtype", ">i2", "--shape=-1,4", "--offset", "0x8"]
    assert run("get", "x.bin", "-1", *options)[1] == "[ 8,  9, 10, 11]\n"
    assert "16 bytes in 1 range" in run("explain", *options, "x.bin", ":")[1]
    assert run("get", "x.bin", "::-1", "-o", "y.npy", *options)[0] == 0
    assert_same(np.load("y.npy"), X[:0:-1].astype(">i2"))
    assert run("get", "x.bin", "...", "--dtype=>i2", "--shape=()", "--offset=22")[1] == "11\n"


def test_a_folder(run):
    assert "2 candidates: 'm.safetensors', 'x.npy'" in run("info", ".")[2]
    os.remove("x.npy")
    assert run("get", ".", "1, 2", "--tensor", "wte.weight") == (0, "6\n", "")


def test_writing_in_boxes(run, rng, monkeypatch):
    monkeypatch.setattr(writing, "_BOX_BYTES", 150)
    for _ in range(150):
        x = drawing.draw_values(rng, drawing.draw_shape(rng, 200), drawing.pick(rng, ["u1", ">f4"]))
        mode = drawing.pick(rng, drawing.MODES)
        index = drawing.with_one_more_item(rng, drawing.draw_index(rng, x.shape, mode))
        np.save("x.npy", x)
        arguments = [sk.format_index(index), "--mode", mode, "--fill=7", "-o", "y.npy", "--force"]
        assert run("get", "x.npy", *arguments) == (0, "", "")
        assert_same(np.load("y.npy"), sk.get(x, index, mode=mode, fill=7), f"{x.shape} {arguments}")


def test_writing_without_the_calls_that_macos_lacks(run, monkeypatch):
    for name in ("posix_fadvise", "fdatasync"):
        monkeypatch.delattr(os, name, raising=False)
    monkeypatch.setattr(writing, "_BOX_BYTES", 16)
    monkeypatch.setattr(writing, "_MOST_UNSAVED_BYTES", 16)
    assert run("get", "x.npy", "::-1", "-o", "out.npy") == (0, "", "")
    assert_same(np.load("out.npy"), X[::-1])


def test_output_formats(run):
    np.save("big.npy", X.astype(">i4"))
    run("get", "big.npy", "::-1", "-o", "y.SafeTensors")
    assert_same(safetensors.numpy.load_file("y.SafeTensors")["big"], X[::-1])
    run("get", "y.SafeTensors", "0, 1", "-o", "z.safetensors")
    assert_same(safetensors.numpy.load_file("z.safetensors")["big"], np.array(9, np.int32))
    with pytest.warns(UserWarning, match="format 3.0"):
        np.save("records.npy", records := np.ones(2, [("名", "i2")]))
    run("get", "records.npy", ":", "-o", "r.npy")
    assert_same(np.load("r.npy"), records)


def test_the_input_may_be_replaced_through_a_link(run):
    os.chmod("x.npy", 0o600)
    os.symlink("x.npy", "link.npy")
    assert run("get", "x.npy", "::-1", "-o", "link.npy", "--force")[0] == 0
    assert_same(np.load("x.npy"), X[::-1])
    assert os.stat("x.npy").st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "required: COMMAND"),
        ("get x.npy", "required: INDEX"),
        ("get x.npy 0 --fast", "unrecognized arguments: --fast"),
        ("get none.npy 0", "No such file or directory"),
        ("get x.npy 3 -o y.npy", "index 3 is out of bounds for axis 0"),
        ("get x.npy __import__('os') -o y.npy", "column 1"),
        ("get x.npy \udcff", "column 1"),
        ("get x.npy ::0", "step cannot be zero"),
        ("get x.npy window(0,2,lengths=3) -o y.npy", "lengths must be from 0 to its size"),
        ("get x.npy 0 --mode mirror", "invalid choice: 'mirror'"),
        (
            "get x.npy 0 --fill 0.5 -o y.npy",
            "--fill '0.5' is not a value of the array's type, int32",
        ),
        ("get x.npy 0 --fill 9999999999", "--fill '9999999999' is not a value"),
        ("get x.npy 0 -o x.npy", "use --force"),
        ("get x.npy 0 -o y.csv", "must end in .npy or .safetensors"),
        ("get x.npy 0 -o none/y.npy", "No such file or directory: 'none/y.npy'"),
        (f"get x.npy window(0,{2**55}) --mode drop -o y.npy", "do not fit"),
        ("get x.npy 0 --tensor w", "leave out --tensor"),
        ("get x.npy 0 --dtype int32", "give an offset of 128"),
        ("info x.npy --shape 3,4", "needs a dtype"),
        ("info x.npy --dtype fp16", "'fp16' is not a dtype"),
        ("info x.npy --dtype u1 --shape 1,024", "'1,024' is not a shape"),
        ("info x.npy --dtype u1 --shape (3,4", "'(3,4' is not a shape"),
        ("info x.npy --dtype u1 --offset 1k", "'1k' is not a number of bytes"),
        ("info x.npy --dtype u1 --offset -8", "but is -8"),
        ("get m.safetensors 0", "holds 3 arrays"),
        ("get m.safetensors 0 --tensor wte", "has no array named 'wte'"),
        ("get m.safetensors 0 --tensor wte.weights", "did you mean 'wte.weight'?"),
        ("get m.safetensors 0 --tensor half -o y.npy", "no name for bfloat16"),
    ],
)
def test_a_failure_is_one_line_and_changes_nothing(run, arguments, cause):
    status, output, error = run(*arguments.split())
    assert (status != 0, output, error.count("\n")) == (True, "", 1)
    assert cause in error
    assert sorted(os.listdir()) == ["m.safetensors", "x.npy"]
    assert_same(np.load("x.npy"), X)


def test_help_and_version():
    text = subprocess.check_output([*COMMAND, "--help"], text=True)
    assert all(words in text for words in ["slicekit get tokens.npy", *drawing.MODES])
    assert subprocess.check_output([*COMMAND, "--version"], text=True).split()[1] == sk.__version__


AT_EXIT = """\
import atexit, os, sys
atexit.register(lambda: print(os.getenv("OPENBLAS_NUM_THREADS"), *sys.modules))
"""


@pytest.mark.parametrize(
    ("start", "threads"), [("-m slicekit", "1"), ("bin/slicekit", "1"), ("-m other", "None")]
)
def test_a_small_job_starts_only_what_it_needs(monkeypatch, start, threads):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    monkeypatch.setenv("PYTHONPATH", os.getcwd(), prepend=os.pathsep)
    for name, text in {
        "sitecustomize.py": AT_EXIT,
        "bin/slicekit": "import slicekit.__main__",
        "other/__init__.py": "import slicekit",
        "other/__main__.py": "import slicekit.__main__",
    }.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    command = [sys.executable, *start.split(), "get", "x.npy", "0", "-o", "y.npy"]
    setting, *modules = subprocess.check_output(command, text=True).split()
    assert setting == threads
    unused = ["safetensors", "npz", "shards", "folders"]
    assert {f"slicekit._files.{name}" for name in unused}.isdisjoint(modules)


@pytest.mark.parametrize("arguments", [["slicekit", "run", "get"], ["train.py", "get"], []])
def test_other_programs_start_as_usual(monkeypatch, arguments):
    monkeypatch.setattr(sys, "argv", arguments)
    assert not _startup._is_command_on_a_file()


def test_progress_on_a_terminal_and_a_stop_half_way():
    huge_file(100_000)
    terminal, other_end = pty.openpty()
    process = subprocess.Popen(
        [*COMMAND, "get", "huge.npy", ":,::999", "-o", "y.npy"], stderr=other_end
    )
    os.close(other_end)
    assert b"% " in os.read(terminal, 100)
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    os.close(terminal)
    assert sorted(os.listdir()) == ["huge.npy", "m.safetensors", "x.npy"]


def test_printing_from_a_slow_file_shows_progress_and_stops():
    """A sleep stands for a slow disk."""
    np.save("x.npy", np.zeros(100_000, np.uint8))
    code = """if True:
        import signal, time
        from slicekit import _boxes
        from slicekit._command import main, progress
        signal.signal(signal.SIGINT, signal.default_int_handler)
        progress._FIRST_SECONDS, read = 0.05, _boxes.BoxRead.read
        _boxes.BoxRead.read = lambda *arguments: time.sleep(1) or read(*arguments)
        raise SystemExit(main.main(["get", "x.npy", ":"]))"""
    terminal, other_end = pty.openpty()
    process = subprocess.Popen([sys.executable, "-c", code], stderr=other_end)
    assert os.read(terminal, 100).startswith(b"\rreading  ")
    process.send_signal(signal.SIGINT)
    assert process.wait(10) == 128 + signal.SIGINT
    shown = b""
    while not shown.endswith(b"\n"):
        shown += os.read(terminal, 1000)
    assert shown.endswith(b"\r\x1b[Kslicekit: stopped by SIGINT\r\n")
    os.close(terminal)
    os.close(other_end)


@pytest.mark.parametrize(
    ("save", "arguments", "activity"),
    [
        (np.savez, "get a.npz :", "verifying"),
        (np.savez, "get a.npz : -o y.npy", "verifying"),
        (np.savez_compressed, "get a.npz 0", "unpacking"),
        (np.savez_compressed, "explain a.npz 0", "unpacking"),
    ],
)
def test_a_pass_over_a_member_shows_progress(run, monkeypatch, save, arguments, activity):
    save("a.npz", np.zeros(20_000))
    expected, read = run(*arguments.replace("y.npy", "z.npy").split())[1], zipfile.ZipExtFile.read
    monkeypatch.setattr(zipfile.ZipExtFile, "read", lambda *a: time.sleep(0.02) or read(*a))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(progress, "_FIRST_SECONDS", 0)
    monkeypatch.setattr(progress, "_NEXT_SECONDS", 0.002)
    status, output, shown = run(*arguments.split())
    assert (status, output) == (0, expected)
    assert re.search(rf"\r{activity}  [1-9]\d+%  [\d.]+ kB of 160.1 kB  \d+ s", shown)
    assert shown.endswith("\r\x1b[K")


def test_printing_in_boxes(run, monkeypatch):
    whole = run("get", "x.npy", "::-1, [3, 0, 1, 1, 2]")
    monkeypatch.setattr(printing, "_BOX_ELEMENTS", 2)
    assert run("get", "x.npy", "::-1, [3, 0, 1, 1, 2]") == whole


def test_memory_does_not_grow_with_the_output():
    huge_file(500)
    code = """if True:
        import pathlib, re
        from slicekit._command.main import main
        assert main(["get", "huge.npy", "::-1, ::-1", "-o", "y.npy"]) == 0
        print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])"""
    assert int(subprocess.check_output([sys.executable, "-c", code])) < 150_000
    assert sk.open("y.npy")[0, :2].tolist() == [7, 0]
    os.remove("y.npy")


@pytest.mark.parametrize(
    ("line", "status", "error"),
    [
        ("get x.npy : >/dev/full", 1, "slicekit: No space left on device\n"),
        ("--help >/dev/full", 1, "slicekit: No space left on device\n"),
        ("get x.npy : -o y.npy >&-", 0, ""),
    ],
)
def test_an_output_stream_that_fails(monkeypatch, line, status, error):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    done = subprocess.run(
        f"{shlex.join(COMMAND)} {line}", shell=True, stderr=subprocess.PIPE, text=True
    )
    assert (done.returncode, done.stderr) == (status, error)


def test_more_shards_than_descriptors():
    for number in range(200):
        safetensors.numpy.save_file({f"t{number}": X}, f"{number}.st")
    Path("index.json").write_text(
        json.dumps({"weight_map": {f"t{n}": f"{n}.st" for n in range(200)}})
    )
    line = f"ulimit -n 100; {shlex.join(COMMAND)} info index.json"
    assert "200 arrays" in subprocess.check_output(line, shell=True, text=True)

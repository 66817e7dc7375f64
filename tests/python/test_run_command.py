"""`slicekit run`."""

import subprocess
import sys

import pytest

SCRIPT = """
import multiprocessing, os, signal, sys, torch, beside
def double(x):
    return 2 * x
if __name__ == "__main__":
    rows = torch.ones(100, 64)[torch.arange(5000) % 100]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(sys.argv, input(), pool.map(double, [beside.VALUE]), int(rows.sum()))
    print(callable(signal.getsignal(signal.SIGTERM)), os.path.basename(__file__))
    if "fail" in sys.argv:
        raise KeyError("from the script")
    sys.exit(3)
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/train.py").write_text(SCRIPT)
    (tmp_path / "code/beside.py").write_text("VALUE = 21")

    def run(*arguments):
        command = [sys.executable, "-m", "slicekit", "run", *arguments]
        return subprocess.run(command, cwd=tmp_path, input="typed", capture_output=True, text=True)

    return run


def test_arguments_output_and_status_pass_through(run):
    arguments = ["code/train.py", "--", "--help", "-5", "a b"]
    done = run(*arguments)
    assert done.stdout == f"{arguments} typed [42] 320000\nFalse train.py\n"
    assert done.returncode == 3
    assert done.stderr.count("slicekit: indexing took") == 1
    assert done.stderr.splitlines()[-1].split()[:2] == ["index.Tensor", "1"]


def test_a_failure_shows_the_scripts_own_traceback(run):
    done = run("code/train.py", "fail")
    traceback, report = done.stderr.split("KeyError: 'from the script'\n")
    assert (done.returncode, traceback.count("File ")) == (1, 1)
    assert report.startswith("slicekit: indexing took")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [(["absent.py"], 1, "No such file or directory: 'absent.py'"), ([], 2, "SCRIPT")],
)
def test_no_script(run, arguments, status, message):
    done = run(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1)
    assert message in done.stderr

"""How scripts/check-gpu judges its steps. Small programs stand in for the real ones."""

import ast
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/check-gpu"


@pytest.fixture
def script():
    return SimpleNamespace(**runpy.run_path(str(SCRIPT)))


def outcomes(script, logs, programs, seconds=60):
    steps = [script.Step(name, [["sh", "-c", code]], "ran") for name, code in programs.items()]
    lines = script.run_steps(steps, dict.fromkeys(programs, seconds), logs)
    return [(line[:9].strip(), line.partition(" s  ")[2]) for line in lines]


def test_it_fails_without_a_gpu(tmp_path):
    command = [sys.executable, SCRIPT, "--logs", tmp_path]
    result = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert result.returncode == 1
    assert "found no GPU" in result.stderr


def test_it_goes_on_after_a_failure(script, tmp_path):
    programs = {"build": "echo ran", "fails": "echo why >&2; exit 3", "idle": "", "ok": "echo ran"}
    assert outcomes(script, tmp_path, programs) == [
        ("passed", "ran"),
        ("FAILED", "exit status 3"),
        ("FAILED", "it ran nothing"),
        ("passed", "ran"),
    ]
    assert (tmp_path / "fails.log").read_text().endswith("\nwhy\n")


def test_an_older_build_is_not_tested_in_place_of_one_that_failed(script, tmp_path):
    (tmp_path / "cpp.log").write_text("an earlier run")
    results = outcomes(script, tmp_path, {"build": "exit 1", "cpp": "echo ran"})
    assert results == [("FAILED", "exit status 1"), ("not run", "the build failed")]
    assert not (tmp_path / "cpp.log").exists()


def test_a_step_that_hangs_is_stopped(script, tmp_path):
    results = outcomes(script, tmp_path, {"hangs": "sleep 600"}, seconds=0.1)
    assert results == [("FAILED", "out of time")]


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("cpp", "[==========] 0 tests from 0 test suites ran. (0 ms total)"),
        ("sanitizer", "[==========] 0 tests from 0 test suites ran. (0 ms total)"),
        ("python", "=== 10 skipped, 20 deselected in 1.00s ==="),
        ("libraries", "=== 10 skipped in 1.00s ==="),
        ("benchmark", "0 jobs measured"),
    ],
)
def test_a_step_that_ran_no_test_fails(script, tmp_path, name, output):
    step = next(step for step in script.test_steps(tmp_path, [], False) if step.name == name)
    step.commands = [["echo", output]]
    assert script.run_step(step, tmp_path / "log", float("inf")) == ("FAILED", "it ran nothing")


def packages_for(path):
    """What a test file imports as it is collected, itself or through the files beside it."""
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module] if hasattr(node, "module") else [n.name for n in node.names]
            for name in (name.partition(".")[0] for name in names):
                beside = path.with_name(f"{name}.py")
                yield from packages_for(beside) if beside.exists() else [name]


def test_the_chosen_tests_need_only_what_an_offline_machine_has(script):
    known = {"slicekit", "numpy", "ml_dtypes", "torch", "jax", "pytest", "hypothesis"}
    for name in ["conftest.py", *script.PYTHON_TESTS]:
        assert set(packages_for(Path(__file__).with_name(name))) - sys.stdlib_module_names <= known


def test_the_limits_leave_room_within_ten_minutes(script):
    assert sum(script.LIMITS.values()) <= 570

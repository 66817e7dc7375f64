"""How scripts/count-instructions reads a profile. A small program stands in for ncu."""

import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts/count-instructions"

PROFILE = """\
==PROF== Connected to process 7
"ID","thread Domain:Push/Pop_Range:PL_Type","Kernel Name","Metric Name","Metric Value"
"0","7  ""<default domain>:rows:none"" ","check","smsp__inst_executed.sum","500"
"1","7  ""<default domain>:rows:none"" ","gather","smsp__inst_executed.sum","1,500"
"""


def counted(folder, profile):
    (folder / "ncu").write_text("#!/bin/sh\necho rows 16000\necho crop 100\n")
    (folder / "ncu").chmod(0o755)
    (folder / "log").write_text(profile)
    command = [sys.executable, SCRIPT, "--log", folder / "log"]
    return subprocess.run(command, env={"PATH": str(folder)}, capture_output=True, text=True)


def test_the_kernels_of_a_job_are_added_up(tmp_path):
    lines = counted(tmp_path, PROFILE).stdout.splitlines()
    assert lines[2:] == ["| rows | 2 | 4.00 |", "| crop | 0 | 0.00 |"]


def test_a_profile_with_no_kernel_is_a_failure(tmp_path):
    result = counted(tmp_path, "==ERROR== Failed to initialize the profiler\n")
    assert result.returncode == 1
    assert "counted no kernel" in result.stderr

"""What the build makes of a CUDA toolkit and a GPU. Small programs stand in for NVIDIA's."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.tags import parse_tag

ROOT = Path(__file__).parents[2]
CUDA_12_6 = "50 70 75 80 86 89 90"
CUDA_13_0 = "75 80 86 89 90 100 110 103 120 121"


@pytest.fixture
def cmake(tmp_path):
    """Runs CMake with the given shell scripts first on the PATH, and gives its output as a line."""

    def run(*arguments, **programs):
        for name, code in programs.items():
            program = tmp_path / name.replace("_", "-")
            program.write_text(f"#!/bin/sh\n{code}\n")
            program.chmod(0o755)
        environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        command = ["cmake", *arguments]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        return result.returncode, " ".join((result.stdout + result.stderr).split())

    return run


def configure(cmake, folder, setting, release):
    nvcc = f'[ "$1" = --version ] && echo "Cuda compilation tools, release {release}, V{release}.1"'
    return cmake("-S", ROOT, "-B", folder, "-GNinja", f"-DSLICEKIT_CUDA={setting}", nvcc=nvcc)


@pytest.mark.parametrize(
    ("release", "reason"),
    [("12.4", "is from CUDA 12.4, and 12.6 or later"), ("12.6", "cannot compile a trial program")],
)
def test_a_toolkit_that_will_not_do_gives_a_cpu_build(cmake, tmp_path, release, reason):
    status, output = configure(cmake, tmp_path / "build", "AUTO", release)
    assert status == 0, output
    assert f"for the CPU alone: {tmp_path}/nvcc {reason}" in output
    assert "slicekit_cuda" not in (tmp_path / "build/build.ninja").read_text()


def test_an_old_toolkit_is_an_error_where_it_is_insisted_on(cmake, tmp_path):
    status, output = configure(cmake, tmp_path / "build", "ON", "9.2")
    assert status != 0
    assert "is from CUDA 9.2, and 12.6 or later is needed" in output


@pytest.mark.parametrize(
    ("known", "nvidia_smi", "expected"),
    [
        (CUDA_13_0, "echo 8.9", "89"),
        (CUDA_13_0, "echo 9.0; echo 12.0; echo 9.0", "90;120"),
        (CUDA_13_0, "echo No devices were found; exit 6", "75;80-real;90-real;100-real;120-real"),
        (CUDA_12_6, "exit 9", "75;80-real;90-real"),
        (CUDA_12_6, "echo 12.0", "75;80-real;90-real"),
        (CUDA_12_6, "echo 5.0", "75;80-real;90-real"),
    ],
)
def test_the_architectures(cmake, tmp_path, known, nvidia_smi, expected):
    script = tmp_path / "choose.cmake"
    script.write_text(
        f"cmake_minimum_required(VERSION 4.4)\ninclude({ROOT}/cmake/cuda-toolkit.cmake)\n"
        'slicekit_cuda_architectures(chosen nvcc)\nmessage("${chosen}")'
    )
    nvcc = f"printf 'sm_%s\\n' {known}"
    assert cmake("-P", script, nvcc=nvcc, nvidia_smi=nvidia_smi) == (0, expected)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_the_lint_names_each_kernel_that_is_over_a_limit(tmp_path):
    (tmp_path / "kernels.cu").write_text("""
        struct Large { int at[1025]; };
        __global__ void modest(int* p) { *p = 1; }
        __global__ void greedy(const __grid_constant__ Large large) { *(int*)8 = large.at[3]; }
        __global__ void spilling(int* p) {
          int local[64];
          for (int i = 0; i < 64; ++i) local[p[i]] = i;
          *p = local[*p];
        }""")
    subprocess.check_call(["nvcc", "-arch=sm_90", "-cubin", "kernels.cu"], cwd=tmp_path)
    command = [sys.executable, ROOT / "scripts/check-kernels", tmp_path / "kernels.cubin"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert [line for line in result.stdout.splitlines() if "allowed" in line] == [
        "256 bytes of stack, where 32 are allowed: spilling(int*)",
        "4100 bytes of parameters, where 4096 are allowed: greedy(Large)",
    ]


def test_a_parent_project_gets_no_install_rules(cmake, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 4.4)\nproject(parent CXX)\nset(SLICEKIT_CUDA OFF)\n"
        f"add_subdirectory({ROOT} slicekit)\n"
    )
    status, output = cmake("-S", tmp_path, "-B", tmp_path / "build", "-GNinja")
    assert status == 0, output
    assert cmake("--install", tmp_path / "build", "--prefix", tmp_path / "prefix")[0] == 0
    assert not (tmp_path / "prefix").exists()


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("cp312-cp312-manylinux_2_27_aarch64", ["jaxlib==0.8.0"]),
        ("cp312-cp312-musllinux_1_2_x86_64", []),
        ("cp312-cp312-macosx_11_0_x86_64", []),
        ("cp310-cp310-manylinux_2_27_x86_64", []),
        ("cp399-cp399-manylinux_2_27_x86_64", []),
    ],
)
def test_jaxlib_is_asked_for_only_where_it_has_a_build(tag, expected):
    backend = runpy.run_path(str(ROOT / "scripts/build_backend.py"))
    assert backend["jaxlib_for"](parse_tag(tag)) == expected

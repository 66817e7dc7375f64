# Every target installs what it needs: Python packages into .venv, and system packages with apt.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
export CMAKE_GENERATOR := Ninja
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python
CPP_FILES = $(shell git ls-files --cached --others --exclude-standard '*.cpp' '*.hpp' '*.cu')

.PHONY: demo test test-cpp test-python test-emulated test-gpu test-install test-frameworks bench sweep lint format package clean

demo: package .venv/demo.group
	python examples/photo.py build/demo.png

test: test-cpp test-python

test-cpp: .venv/build.group
	scripts/install-system-packages libgtest-dev
	cmake -S . -B build/sanitized -DSLICEKIT_TESTS=ON -DSLICEKIT_SANITIZE=ON -DSLICEKIT_WERROR=ON \
	  -DSLICEKIT_CUDA=EMULATED -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-O1 -g1"
	cmake --build build/sanitized
	OMP_WAIT_POLICY=passive ctest --test-dir build/sanitized --output-on-failure --parallel 2

test-python: package .venv/test.group
	pytest --numprocesses 2 --dist loadfile

# The tensor tests on a GPU that the host emulates. It leaves that build installed.
test-emulated: .venv/build.group .venv/test.group
	$(INSTALL) --no-build-isolation --reinstall-package slicekit -C build-dir=build/emulated \
	  -C cmake.define.SLICEKIT_CUDA=EMULATED .
	SLICEKIT_TEST_DEVICES="cuda pinned" pytest -k "cuda or pinned"

# Fails where there is no GPU.
test-gpu: package .venv/gpu.group
	python -c "import slicekit; slicekit.Tensor(0).to('cuda')"
	scripts/install-system-packages libgtest-dev
	cmake -S . -B build/gpu -DSLICEKIT_TESTS=ON -DSLICEKIT_CUDA=ON
	cmake --build build/gpu
	compute-sanitizer --error-exitcode 1 build/gpu/tests/cpp/slicekit_tests --gtest_filter='Gpu*'
	SLICEKIT_TEST_DEVICES="cuda pinned" pytest tests/python tests/gpu -k "cuda or pinned or gpu"

test-install: .venv/build.group
	scripts/check-installs

test-frameworks: package
	python tests/frameworks/compare.py

bench: package .venv/bench.group
	scripts/install-system-packages libeigen3-dev libxtensor-dev
	cmake -S . -B build/bench -DSLICEKIT_BENCH=ON
	cmake --build build/bench
	python bench/run.py --cpp build/bench/bench/cpp/slicekit_bench --docs docs

sweep: package .venv/bench.group
	python bench/sweep.py

lint: .venv/lint.group
	scripts/install-system-packages libgtest-dev libeigen3-dev libxtensor-dev libomp-dev
	clang-format --dry-run --Werror $(CPP_FILES)
	ruff format --check .
	ruff check .
	mypy
	scripts/run-clang-tidy

format: .venv/lint.group
	clang-format -i $(CPP_FILES)
	ruff check --fix --select I .
	ruff format .

# Builds in build/python, so that only what has changed is compiled again.
package: .venv/build.group
	$(INSTALL) --no-build-isolation --reinstall-package slicekit -C build-dir=build/python .

.PRECIOUS: .venv/%.group
.venv/%.group: pyproject.toml | $(BIN)/uv
	$(INSTALL) --group $*
	touch $@

$(BIN)/uv:
	scripts/install-system-packages g++ git python3-dev python3-venv libhwy-dev
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

clean:
	rm -rf build dist .venv

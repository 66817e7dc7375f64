# Every target installs what it needs: Python packages into .venv, and system packages with apt.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
export CMAKE_GENERATOR := Ninja
# uv writes no bytecode, so without a cache every process would compile PyTorch and JAX anew.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python
CPP_FILES = $(shell git ls-files --cached --others --exclude-standard '*.cpp' '*.hpp' '*.c' '*.h' '*.cu' '*.cuh')
# Where no GPU can run the kernels, only `lint` compiles them, and for one architecture.
has_gpu := $(shell nvidia-smi >/dev/null 2>&1 && echo yes)
CUDA ?= $(if $(has_gpu),AUTO,OFF)
export CUDAARCHS ?= $(if $(has_gpu),,90)

.PHONY: demo test test-cpp test-python test-emulated test-gpu gpu-kit test-install test-frameworks fuzz \
  wheel test-wheel test-arm test-threads check-macos fuzz-parser bench-programs bench sweep lint lint-kernels format package clean

demo: package .venv/demo.group
	python examples/photo.py build/demo.png

test: test-cpp test-python

# Compiling takes far longer than the tests do. So memory is checked through calls, which is less
# code, and kernels that this machine cannot run are left out.
test-cpp: flags = -Og -g1 --param=asan-instrumentation-with-call-threshold=0 -Wno-unused-command-line-argument \
  $(shell grep -qs avx2 /proc/cpuinfo && ! grep -q avx512 /proc/cpuinfo && echo -DHWY_BROKEN_TARGETS=HWY_AVX2-1)
test-cpp: .venv/build.group
	scripts/install-system-packages libgtest-dev libdlpack-dev
	cmake -S . -B build/sanitized -DSLICEKIT_C=ON -DSLICEKIT_TESTS=ON -DSLICEKIT_SANITIZE=ON -DSLICEKIT_WERROR=ON \
	  -DSLICEKIT_CUDA=EMULATED -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="$(flags)"
	cmake --build build/sanitized
	OMP_WAIT_POLICY=passive ctest --test-dir build/sanitized --output-on-failure --parallel 2

# XLA's default emitters and optimiser would take most of the time of the JAX tests.
test-python: export XLA_FLAGS ?= --xla_backend_optimization_level=0 --xla_cpu_use_fusion_emitters=false
test-python: package .venv/test.group
	OMP_WAIT_POLICY=passive pytest --numprocesses 2 --dist worksteal

# The tensor tests on a GPU that the host emulates. It leaves that build installed, whose CPU
# kernels are for one instruction set only. WHEEL may name one that is built already.
test-emulated: .venv/build.group .venv/test.group
	$(INSTALL) --no-build-isolation --reinstall-package slicekit -C build-dir=build/emulated \
	  -C cmake.define.SLICEKIT_CUDA=EMULATED -C cmake.build-type=None \
	  -C cmake.define.CMAKE_CXX_FLAGS=-DHWY_COMPILE_ONLY_STATIC \
	  -C cmake.define.CMAKE_INTERPROCEDURAL_OPTIMIZATION=OFF $(or $(WHEEL),.)
	SLICEKIT_TEST_DEVICES="cuda pinned" OMP_WAIT_POLICY=passive pytest --numprocesses 2 -k "cuda or pinned"

# Fails where there is no GPU. ONNX is installed here, so its cases run too.
test-gpu: .venv/build.group .venv/gpu.group
	scripts/install-system-packages libgtest-dev
	scripts/check-gpu --also tests/python/test_onnx_nodes.py

# What scripts/check-gpu needs on a machine with no network, which has this Python.
GPU_PYTHON ?= $(PYTHON)
gpu-kit: .venv/build.group
	scripts/install-system-packages libgtest-dev
	scripts/prepare-gpu-kit $(GPU_PYTHON)

wheel: .venv/platforms.group build/toolkit
	scripts/build-wheel $(BIN)/python

test-wheel: wheel
	scripts/check-wheel $$(ls -t dist/*.whl | head -n 1)

# Debian's cross compiler is too old for C++23's library.
test-arm: .venv/build.group
	scripts/install-system-packages qemu-user googletest
	scripts/install-toolchain arm gxx_impl_linux-aarch64 sysroot_linux-aarch64=2.28
	scripts/install-toolchain arm-libraries --platform linux-aarch64 libhwy
	cmake -S . -B build/arm --toolchain cmake/arm-toolchain.cmake -DSLICEKIT_TESTS=ON -DSLICEKIT_WERROR=ON \
	  -DSLICEKIT_CUDA=OFF -DFETCHCONTENT_SOURCE_DIR_GTEST=/usr/src/googletest
	cmake --build build/arm
	OMP_WAIT_POLICY=passive ctest --test-dir build/arm --output-on-failure --parallel 2

check-macos: .venv/platforms.group
	scripts/check-macos
	scripts/install-toolchain actionlint actionlint
	build/toolchains/actionlint/bin/actionlint
	cibuildwheel --platform macos --archs arm64 --print-build-identifiers

# GCC's OpenMP hides its synchronisation from ThreadSanitizer. LLVM's reports it, through Archer.
test-threads: openmp = $(CURDIR)/build/toolchains/openmp/lib
test-threads: .venv/build.group
	scripts/install-system-packages libgtest-dev libdlpack-dev
	scripts/install-toolchain openmp llvm-openmp
	cmake -S . -B build/threads -DSLICEKIT_TESTS=ON -DSLICEKIT_CUDA=OFF -DCMAKE_BUILD_TYPE=None \
	  -DCMAKE_CXX_FLAGS="-O1 -g1 -fsanitize=thread -DHWY_COMPILE_ONLY_STATIC" -DCMAKE_C_FLAGS=-fsanitize=thread \
	  -DOpenMP_CXX_FLAGS=-fopenmp -DOpenMP_CXX_LIB_NAMES=omp -DOpenMP_omp_LIBRARY=$(openmp)/libomp.so
	cmake --build build/threads
	OMP_TOOL_LIBRARIES=$(openmp)/libarcher.so.bak TSAN_OPTIONS=ignore_noninstrumented_modules=1 \
	  OMP_WAIT_POLICY=passive ctest --test-dir build/threads --output-on-failure --parallel 2

test-install: .venv/build.group
	scripts/install-system-packages libdlpack-dev pkg-config
	scripts/check-installs

test-frameworks: package
	python tests/frameworks/compare.py

# The differential tests, on new jobs for as long as is asked.
MINUTES ?= 30
fuzz: .venv/build.group .venv/test.group
	$(INSTALL) --no-build-isolation --no-deps --reinstall --target build/fuzz/site \
	  -C build-dir=build/fuzz/objects -C cmake.define.SLICEKIT_SANITIZE=ON \
	  -C cmake.define.SLICEKIT_CUDA=OFF -C cmake.build-type=None \
	  -C cmake.define.CMAKE_CXX_FLAGS="-O1 -g1" -C install.strip=false \
	  -C cmake.define.CMAKE_INTERPROCEDURAL_OPTIMIZATION=OFF .
	scripts/fuzz $(MINUTES)

fuzz-parser:
	scripts/install-system-packages clang-22 libclang-rt-22-dev
	mkdir -p build/fuzz/corpus
	clang++-22 -std=c++23 -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
	  -Iinclude -Isrc tests/fuzz/parse_index.cpp $(addprefix src/index/,parse.cpp print.cpp scanner.cpp) \
	  $(addprefix src/core/,array.cpp block_cache.cpp device.cpp layout.cpp memory.cpp platform.cpp text.cpp) -o build/fuzz/parser
	cd build/fuzz && ./parser -dict=../../tests/fuzz/index.dict -max_total_time=$$((60 * $(MINUTES))) corpus

bench-programs: package .venv/bench.group
	scripts/install-system-packages libeigen3-dev libxtensor-dev
	cmake -S . -B build/bench -DSLICEKIT_BENCH=ON -DSLICEKIT_CUDA=OFF
	cmake --build build/bench

bench: bench-programs
	python bench/programs.py --docs docs
	python bench/stored.py --docs docs
	python bench/run.py --cpp build/bench/bench/cpp/slicekit_bench --docs docs

sweep: bench-programs
	python bench/sweep.py --largest 3e7 --jobs 100 --docs docs
	python bench/fused.py --docs docs
	python bench/lookups.py --docs docs

lint: .venv/lint.group lint-kernels
	scripts/install-system-packages libgtest-dev libdlpack-dev libeigen3-dev libxtensor-dev libomp-dev
	clang-format --dry-run --Werror $(CPP_FILES)
	ruff format --check .
	ruff check .
	mypy
	scripts/check-layers
	scripts/run-clang-tidy

# PyPI's toolkit stays out of .venv, where it would replace parts of PyTorch's. Its nvcc looks for
# libraries in a folder that it lacks.
build/toolkit: | $(BIN)/uv
	$(INSTALL) --target $@ --group nvcc
	ln -s lib $@/nvidia/cu13/lib64

system_nvcc := $(shell command -v nvcc)
lint-kernels: .venv/lint.group $(if $(system_nvcc),,build/toolkit)
	cmake -S . -B build/kernels --log-level=WARNING -DSLICEKIT_CUDA=ON -DSLICEKIT_CUDA_UNITY=ON \
	  -DCMAKE_CUDA_COMPILER=$(or $(system_nvcc),$(CURDIR)/build/toolkit/nvidia/cu13/bin/nvcc)
	cmake --build build/kernels --target slicekit_cuda
	scripts/check-kernels build/kernels/CMakeFiles/slicekit_cuda.dir/Unity/*.cu.o

format: .venv/lint.group
	clang-format -i $(CPP_FILES)
	ruff check --fix --select I .
	ruff format .

# Builds in build/python, so that only what has changed is compiled again.
package: .venv/build.group
	$(INSTALL) --no-build-isolation --reinstall-package slicekit -C build-dir=build/python \
	  -C cmake.define.SLICEKIT_CUDA=$(CUDA) .

.PRECIOUS: .venv/%.group
.venv/%.group: pyproject.toml | $(BIN)/uv
	$(INSTALL) --group $*
	touch $@

$(BIN)/uv:
	scripts/install-system-packages git python3-dev python3-venv libhwy-dev
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

clean:
	rm -rf build dist .venv

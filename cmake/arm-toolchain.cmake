# Cross-compiles for 64-bit Arm with the tools that `make test-arm` installs, and runs under qemu.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
cmake_path(SET tools NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build/toolchains)
set(CMAKE_C_COMPILER ${tools}/arm/bin/aarch64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${tools}/arm/bin/aarch64-conda-linux-gnu-g++)
set(CMAKE_FIND_ROOT_PATH ${tools}/arm-libraries)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L ${tools}/arm/aarch64-conda-linux-gnu/sysroot
  -E LD_LIBRARY_PATH=${tools}/arm-libraries/lib)

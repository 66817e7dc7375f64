#include "emulator/device.hpp"

/// For the Python tests, which call it through ctypes.
extern "C" [[gnu::visibility("default")]] void slicekit_emulator_counts(
    slicekit::cuda::emulator::Counts* counts) {
  *counts = slicekit::cuda::emulator::counts();
}

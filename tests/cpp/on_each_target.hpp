#pragma once

#include <gtest/gtest.h>

#include "cpu/strided/residence.hpp"
#include "cpu/targets.hpp"
#include "cpu/threads.hpp"
#include "jobs.hpp"

namespace slicekit::testing {

using Bytes = std::vector<byte>;

inline Bytes bytes_of(const Array& array) {
  return {array.bytes(), array.bytes() + array.size_in_bytes()};
}

/// The parameter names an instruction set.
class OnEachTarget : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    cpu::use_simd_target(GetParam());
    set_num_threads(3);
    cpu::force_threads(true);
  }

  void TearDown() override {
    cpu::force_threads(false);
    cpu::force_streaming(false);
    cpu::use_simd_target(cpu::simd_targets().front());
  }

  Jobs jobs_;
};

}  // namespace slicekit::testing

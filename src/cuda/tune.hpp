#pragma once
#include <cstdlib>
#include <map>
#include <string>
namespace slicekit::cuda {
inline int64_t tune(const char* name, int64_t value) {
  static const bool on = std::getenv("SK_TUNE");
  const char* text = on ? std::getenv((std::string("SK_") + name).c_str()) : nullptr;
  return text ? std::atoll(text) : value;
}
}  // namespace slicekit::cuda

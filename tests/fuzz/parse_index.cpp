// For libFuzzer: any text is refused with one of our errors, or is printed and read back the same.
#include <cstdint>
#include <cstdlib>
#include <string>

#include "slicekit/slicekit.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace slicekit;
  Index index;
  try {
    index = parse_index({reinterpret_cast<const char*>(data), size});
  } catch (const Error&) {
    return 0;
  }
  const std::string text = to_string(index);
  if (to_string(parse_index(text)) != text) std::abort();
  return 0;
}

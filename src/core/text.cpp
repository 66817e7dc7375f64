#include "core/text.hpp"

#include <map>
#include <mutex>

namespace slicekit {
namespace {

struct OpaqueNames {
  // It is never destroyed, because a thread may still form a message while the process exits.
  static OpaqueNames& instance() {
    static auto* const names = new OpaqueNames;
    return *names;
  }

  std::mutex mutex;
  std::map<std::uint64_t, std::string> by_bits;
};

}  // namespace

void DType::set_name(std::string name) const {
  OpaqueNames& names = OpaqueNames::instance();
  const std::scoped_lock lock(names.mutex);
  names.by_bits[bits_] = std::move(name);
}

std::string DType::name() const {
  static constexpr const char* kNames[] = {"bool",
                                           "int8",
                                           "int16",
                                           "int32",
                                           "int64",
                                           "uint8",
                                           "uint16",
                                           "uint32",
                                           "uint64",
                                           "float8_e4m3fn",
                                           "float8_e4m3fnuz",
                                           "float8_e5m2",
                                           "float8_e5m2fnuz",
                                           "float16",
                                           "bfloat16",
                                           "float32",
                                           "float64",
                                           "complex64",
                                           "complex128"};
  if (code() != Opaque) return kNames[code()];
  OpaqueNames& names = OpaqueNames::instance();
  const std::scoped_lock lock(names.mutex);
  const auto found = names.by_bits.find(bits_);
  return found == names.by_bits.end() ? joined("opaque (", size(), " bytes)") : found->second;
}

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << dtype.name(); }

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  const auto text_of = [](std::int64_t length) {
    return length == kUnknown ? "None" : joined(length);
  };
  return stream << '(' << listed(shape, text_of) << (shape.size() == 1 ? ",)" : ")");
}

}  // namespace slicekit

#include "core/text.hpp"

namespace slicekit {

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
  return code() == Opaque ? joined("opaque (", size(), " bytes)") : kNames[code()];
}

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << dtype.name(); }

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  stream << '(';
  for (int axis = 0; axis < shape.size(); ++axis) {
    stream << (axis > 0 ? ", " : "") << (shape[axis] == kUnknown ? "None" : joined(shape[axis]));
  }
  return stream << (shape.size() == 1 ? ",)" : ")");
}

}  // namespace slicekit

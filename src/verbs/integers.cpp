#include "verbs/integers.hpp"

#include "core/elements.hpp"
#include "verbs/executor.hpp"
#include "verbs/views.hpp"

namespace slicekit {

Array numbers_on(Device device, const Shape& shape) {
  // So few numbers reach a GPU without a wait. More are made there, as rows of that many.
  constexpr int64_t kRow = 128;
  const int64_t count = Array::placeholder(shape, DType::Int64).size();
  if (device.is_host() || count <= kRow) return moved_to(numbers_of<int64_t>(shape), device);
  Executor executor(device);
  const Array rows = numbers_on(device, {ceil_div(count, kRow), 1});
  const Array numbers =
      executor.copied(numbers_on(device, {kRow}), {rows.size(), kRow}, DType::Int64);
  executor.copy(numbers, executor.binary(Binary::Multiply, rows, Array::scalar(kRow)), Reduce::Add);
  return reshaped(numbers, shape);
}

int64_t integer_in(const Array& array) {
  if (!array.device().is_host()) return integer_in(moved_to(array, {}));
  return visit_integer(array.dtype(), [&]<class T>(T /*type*/) {
    const T value = load<T>(array.bytes());
    return std::in_range<int64_t>(value) ? static_cast<int64_t>(value)
                                         : std::numeric_limits<int64_t>::max();
  });
}

}  // namespace slicekit

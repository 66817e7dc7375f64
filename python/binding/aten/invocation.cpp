#include "binding/aten/invocation.hpp"

#include <cmath>
#include <cstring>

#include "binding/dlpack_arrays.hpp"
#include "binding/pytorch.hpp"
#include "core/platform.hpp"
#include "core/reductions.hpp"
#include "verbs/operands.hpp"

namespace slicekit::python::aten {
namespace {

/// Below this, the way back to PyTorch's kernel costs more than that kernel could gain.
constexpr int64_t kFewElements = 16 * KiB;

constexpr const char* kScalar = "a scalar that is complex, or hard to convert";

/// PyTorch's operators lack most of the others, each in its own way.
bool is_common(DType dtype) {
  return dtype.code() <= DType::UInt8 ||
         (dtype.code() >= DType::Float16 && dtype.code() <= DType::Complex128);
}

/// Named tensors are gone from the newest PyTorch.
bool has_names(nb::handle tensor) {
  static const nb::handle ask = nb::getattr(tensor.type(), "has_names", nb::none()).release();
  return !ask.is_none() && nb::cast<bool>(ask(tensor));
}

/// True if PyTorch takes the number as it is, or only rounds it.
bool fits(double number, DType dtype) {
  if (dtype.kind() >= DType::Kind::Floating) {
    const bool is_double = dtype == DType::Float64 || dtype == DType::Complex128;
    return is_double || !std::isfinite(number) ||
           std::abs(number) <= (dtype == DType::Float16    ? 65504
                                : dtype == DType::BFloat16 ? 0x1.fep127
                                                           : std::numeric_limits<float>::max());
  }
  const double limit = dtype == DType::Bool ? 2
                       : dtype == DType::UInt8
                           ? 256
                           : std::ldexp(1, 8 * static_cast<int>(dtype.size()) - 1);
  const bool is_signed = dtype != DType::Bool && dtype != DType::UInt8;
  return number == std::trunc(number) && number < limit && number >= (is_signed ? -limit : 0);
}

}  // namespace

Array borrow(nb::handle tensor) {
  const Producer* producer = producer_of(tensor);
  require(producer != nullptr && producer->is_plain_torch, "a subclass");
  Export exported{};
  require(export_quickly(tensor, *producer, exported.tensor), kElementType);
  const std::span lengths(exported.tensor.shape, exported.tensor.ndim);
  require(!std::ranges::contains(lengths, 0), "no elements");
  require(!pytorch::hides_values(tensor, exported.tensor), "a lazy conjugate or negation");
  require(!has_names(tensor), "named axes");
  Array array = borrow_export(exported);
  require(is_common(array.dtype()), kElementType);
  require(array.device().is_host());
  return array;
}

Array borrow(nb::handle tensor, DType dtype) {
  Array array = borrow(tensor);
  require(array.dtype() == dtype, kElementType);
  return array;
}

void ask_for_huge_pages(const Array& array) {
  if (array.size_in_bytes() < kHugePage) return;
  const Extent extent = extent_of(array);
  const std::uintptr_t begin = round_up(extent.begin, kHugePage);
  const std::uintptr_t end = extent.end / kHugePage * kHugePage;
  // NOLINTNEXTLINE(*-int-to-ptr)
  if (begin < end) platform::ask_for_huge_pages(reinterpret_cast<void*>(begin), end - begin);
}

bool has_c_strides(nb::handle tensor) {
  const Export exported = export_array(tensor, *producer_of(tensor));
  int64_t stride = 1;
  for (int axis = exported.tensor.ndim - 1; axis >= 0; stride *= exported.tensor.shape[axis--]) {
    if (exported.tensor.strides[axis] != stride) return false;
  }
  return true;
}

Index at_axis(int axis, Item item) {
  Index index(axis, Slice());
  index.push_back(std::move(item));
  return index;
}

int axis_of(nb::handle dim, int rank) {
  const auto axis = nb::cast<int64_t>(dim);
  require(rank > 0, "no axes");
  require(axis >= -rank && axis < rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

void require_gain_along(const Invocation& call, const Array& x, int axis) {
  if (x.strides()[axis] != x.dtype().size()) return;
  const Array index = borrow(call[2]);
  const bool is_one_list =
      index.rank() != x.rank() || without_repeats(index).size() <= index.shape()[axis];
  call.require_gain(is_one_list, index.size());
}

Index items_of(nb::handle indices) {
  Index index;
  for (const nb::handle item : indices) {
    if (item.is_none()) {
      index.emplace_back(Slice());
      continue;
    }
    Array array = borrow(item);
    const DType dtype = array.dtype();
    require(dtype == DType::Int64 || dtype == DType::Int32 || dtype == DType::Bool, kElementType);
    require(dtype != DType::Bool || array.rank() > 0, "no axes");
    index.emplace_back(std::move(array));
  }
  require(!is_basic(index));
  return index;
}

nb::handle Invocation::operator[](Py_ssize_t position) const {
  PyObject* given = arguments_.ptr();
  return position < PyTuple_GET_SIZE(given) ? PyTuple_GET_ITEM(given, position) : nullptr;
}

nb::handle Invocation::operator[](const char* name) const {
  return PyDict_GET_SIZE(named_.ptr()) > 0 ? PyDict_GetItemString(named_.ptr(), name) : nullptr;
}

Array Invocation::positions(Py_ssize_t position, int64_t length, bool takes_int32) const {
  Array values = borrow((*this)[position]);
  require(values.dtype() == DType::Int64 || (takes_int32 && values.dtype() == DType::Int32),
          kElementType);
  // The starts of windows are the positions that do not count from the end.
  const Bounds bounds{0, length, 1, true, Mode::Raise};
  require(on({}, [&](auto& host) { return host.are_acceptable(without_repeats(values), bounds); }));
  return values;
}

Array Invocation::element(Py_ssize_t position, DType dtype) const {
  const nb::handle given = (*this)[position];
  if (producer_of(given) != nullptr) {
    const Array tensor = borrow(given, dtype);
    require(tensor.rank() == 0);
    return copy_as(tensor, dtype);
  }
  require(PyFloat_Check(given.ptr()) || PyLong_Check(given.ptr()), kScalar);
  const double number = PyFloat_AsDouble(given.ptr());
  require(fits(number, dtype) && (PyFloat_Check(given.ptr()) || std::abs(number) < 0x1p53),
          kScalar);
  Array element = copy_as(Array::scalar(number), dtype);
  // Some releases of PyTorch reach a 16-bit float by way of float32, and so round twice.
  require(
      !is_narrow_float(dtype) ||
          std::memcmp(element.bytes(),
                      copy_as(Array::scalar(static_cast<float>(number)), dtype).bytes(), 2) == 0,
      kScalar);
  return element;
}

void Invocation::require_gain(bool is_faster, int64_t elements) const {
  require(is_faster || elements < kFewElements || takes_everything_, kNoGain);
}

Array Invocation::allocate(const Shape& shape, DType dtype, Device /*device*/,
                           Contents /*contents*/) {
  gil_.take();
  require(!std::ranges::contains(shape, 0), "no elements");
  const Array result = adopt(pytorch::empty_on_host(x(), shape));
  expect_work(checked_size(shape, dtype) * dtype.size());
  return result;
}

Array Invocation::adopt(nb::object result) {
  result_ = std::move(result);
  const Array array = borrow_export(export_array(result_, *producer_of(result_)));
  ask_for_huge_pages(array);
  return array;
}

nb::object Invocation::finish() {
  gil_.take();
  return result_ ? std::move(result_) : nb::borrow(x());
}

}  // namespace slicekit::python::aten

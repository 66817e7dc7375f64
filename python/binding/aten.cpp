// What the kernels that stand in for PyTorch's own need, besides the verbs.
#include <sys/mman.h>

#include "binding/arguments.hpp"
#include "binding/classes.hpp"
#include "binding/index.hpp"
#include "binding/operand.hpp"
#include "core/layout.hpp"

namespace slicekit::python {
namespace {

/// The tensor's bits, with no look at what autograd or a tracer knows of it.
nb::object view_of_tensor(nb::handle tensor) {
  const Producer* producer = producer_of(tensor);
  if (producer == nullptr || !producer->is_torch) fail<TypeError>("this is no torch.Tensor");
  const Export exported = export_array(tensor, *producer);
  return ndarray_over(borrow_export(exported),
                      exported.capsule ? nb::handle(exported.capsule) : tensor);
}

/// PyTorch's large results are on fresh pages as a rule, and small ones take longer to come.
void ask_for_huge_pages(nb::handle contiguous) {
  const Array array = borrow_ndarray(contiguous);
  const Extent extent = extent_of(array);
  const std::uintptr_t begin = round_up(extent.begin, kHugePage);
  const std::uintptr_t end = extent.end / kHugePage * kHugePage;
  // NOLINTNEXTLINE(*-int-to-ptr)
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
}

/// Its result is an array that exists already.
class CallerWithResult final : public Caller {
 public:
  explicit CallerWithResult(const Array& result) : result_(result) {}

  Array allocate(const Shape& /*shape*/, DType /*dtype*/, Device /*device*/,
                 Contents contents) override {
    if (contents == Contents::LazyZeros) paint(result_, nullptr);
    return result_;
  }

 private:
  void begin_long_work() override { gil_.release(); }

  const Array& result_;
  Gil gil_;
};

void embed_into(nb::handle out, nb::handle subscript, nb::handle value, nb::handle mode) {
  const Array result = borrow_ndarray(out);
  const Array values = borrow_ndarray(value);
  if (!is_contiguous(result) || result.dtype() != values.dtype())
    fail<ValueError>("out must be contiguous, and have the value's type");
  const PythonIndex index(subscript);
  const WriteOptions options{.mode = to_mode(mode)};
  CallerWithResult caller(result);
  embed(values, result.shape(), index.index(), options, caller);
}

}  // namespace

void bind_aten(nb::module_& module) {
  module.def("_view_of_tensor", view_of_tensor);
  module.def("_ask_for_huge_pages", ask_for_huge_pages);
  module.def("_embed_into", embed_into);
}

}  // namespace slicekit::python

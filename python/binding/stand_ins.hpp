#pragma once

#include <map>
#include <optional>

#include "binding/python.hpp"
#include "conventions/delegate.hpp"

namespace slicekit::python {

/// Gives a convention stand-ins for a framework's arrays, and answers its questions about them
/// through `slicekit._frameworks.conventions`.
class PythonDelegate final : public Delegate {
 public:
  /// `name` is the convention's, for errors.
  explicit PythonDelegate(const char* name) : name_(name) {}

  /// x is always a stand-in. Any other operand is one only if it belongs to a framework.
  Tensor subject(nb::handle object);
  Tensor tensor(nb::handle object);
  Tensor value(nb::handle object, DType target);
  Bound bound(nb::handle object);

  /// The fields of the bridge's `VerbCall`, once the convention has run.
  nb::object verb_call();

  int64_t length_of(const Tensor& tensor, int axis) override;
  int64_t integer_of(const Tensor& bound) override;
  std::optional<Array> values_of(const Tensor& tensor) override;
  Tensor padded(const Tensor& mask, const Shape& shape) override;
  void take(VerbCall call) override { call_.emplace(std::move(call)); }

 private:
  struct View {
    int whole;
    Index index;
  };

  std::optional<View> view_for(int value) const;
  std::optional<Array> values_of(int value);
  std::optional<Tensor> framework_stand_in(nb::handle object);
  Tensor stand_in_for(nb::handle object, const Shape& shape, DType dtype);
  nb::object object_of(const Tensor& tensor);
  nb::object object_of(int value);
  nb::tuple index_of(const VerbCall& call);

  const char* name_;
  std::map<int, nb::object> arrays_;  // By their numbers in the trace.
  std::optional<VerbCall> call_;
};

}  // namespace slicekit::python

#pragma once

#include <cstdint>

#include "tensor/program/listing.hpp"

namespace slicekit {

/// Records the operations on traced tensors, on this thread, for as long as it lives.
class Tracer : Immovable {
 public:
  explicit Tracer(Listing& listing);
  ~Tracer();

  /// Throws RuntimeError if there is none.
  static Tracer& active();

  /// Zero if there is none. No two tracers ever have the same.
  static std::uint64_t active_id();

  Tensor input(const Spec& spec);
  Tensor record(const OpPointer& op, Tensors inputs);

  /// A tensor that is not traced becomes a constant, with the values that it has now.
  int value_of(const Tensor& tensor);

  /// Another tensor for the same value, which keeps neither this one nor its history alive.
  Tensor handle_of(const Tensor& tensor) { return tensor_for(value_of(tensor)); }

 private:
  Tensor tensor_for(int value) const;
  int add_constant(const Array& array);
  void adopt(const Tensor& tensor);

  Listing& listing_;
  Tracer* outer_;
  std::uint64_t id_;
};

}  // namespace slicekit

#pragma once

#include "binding/arguments.hpp"
#include "slicekit/verbs.hpp"

// The verbs, where the value is a part. They pass `call` on where that must be computed first.
namespace slicekit::python {

struct PartCall {
  const Call& call;
  nb::handle part;
  nb::handle subscript;
  WriteOptions options;
};

nb::object set_part(nb::handle x, const PartCall& call);
nb::object updated_part(nb::handle x, const PartCall& call);
nb::object embed_part(const Shape& shape, const PartCall& call);
std::string explain_part(nb::handle x, const PartCall& call);

}  // namespace slicekit::python

#include "tensor/autograd/backward_context.hpp"

#include "core/layout.hpp"
#include "core/reductions.hpp"
#include "tensor/ops/arithmetic.hpp"
#include "tensor/ops/conversions.hpp"
#include "tensor/ops/indexing.hpp"

namespace slicekit {

void GradientSum::add(const Tensor& gradient, bool is_fresh) {
  if (!sum) {
    sum = gradient;
    is_owned = is_fresh;
  } else if (is_owned || is_narrow_float(sum->dtype())) {
    set(total(), Index(), gradient, {.reduce = Reduce::Add});
  } else {
    sum = *sum + gradient;
    is_owned = true;
  }
}

const Tensor& GradientSum::total() {
  if (!is_narrow_float(sum->dtype())) return own();
  sum = sum->astype(working_type(sum->dtype()));
  is_owned = true;
  return *sum;
}

const Tensor& GradientSum::own() {
  if (!is_owned) sum = copy_of(*sum);
  is_owned = true;
  return *sum;
}

bool BackwardContext::suits(int input, const Tensor& gradient) const {
  const DType dtype = form_of(input).dtype();
  return gradient.dtype() == dtype || gradient.dtype() == working_type(dtype);
}

void BackwardContext::add(int input, const Tensor& gradient) {
  if (!wants(input)) return;
  const DType dtype = working_type(form_of(input).dtype());
  parents_[input]->add(suits(input, gradient) ? gradient : gradient.astype(dtype), true);
}

void BackwardContext::add_broadcast(int input, const Tensor& gradient, bool is_fresh) {
  if (!wants(input)) return;
  const Form& form = form_of(input);
  if (gradient.shape() != form.shape() || !is_known(form.shape())) {
    // A sum has the type of its terms, which must not be narrower than the input's.
    const DType dtype =
        gradient.dtype() == form.dtype() ? form.dtype() : working_type(gradient.dtype());
    return add(input, sum_to(as_type(gradient, dtype), form.zeros()));
  }
  if (!suits(input, gradient)) return add(input, gradient);
  parents_[input]->add(gradient, is_fresh);
}

void BackwardContext::add_at(int input, const OpIndex& op_index, bool is_unique) {
  if (!wants(input)) return;
  GradientSum& parent = *parents_[input];
  const WriteOptions options{.reduce = Reduce::Add, .unique = is_unique, .deterministic = true};
  if (parent.sum) return set_at(parent.total(), op_index, gradient(), options);
  parent.add(embed_at(gradient(), form_of(input).zeros(), op_index, options), true);
}

}  // namespace slicekit

#include "graph/flow.hpp"

#include "core/layout.hpp"
#include "graph/ops/arithmetic.hpp"
#include "graph/ops/indexing.hpp"

namespace slicekit {

void Gathered::add(const Tensor& gradient, bool is_fresh) {
  if (!sum) {
    sum = gradient;
    is_owned = is_fresh;
  } else if (is_owned) {
    set(*sum, Index(), gradient, {.reduce = Reduce::Add});
  } else {
    sum = *sum + gradient;
    is_owned = true;
  }
}

const Tensor& Gathered::own() {
  if (!is_owned) sum = copy_of(*sum);
  is_owned = true;
  return *sum;
}

void Flow::add(int input, const Tensor& gradient) {
  if (!wants(input)) return;
  parents_[input]->add(as_type(gradient, form_of(input).dtype()), true);
}

void Flow::add_broadcast(int input, const Tensor& gradient, bool is_fresh) {
  if (!wants(input)) return;
  const Form& form = form_of(input);
  if (gradient.shape() != form.shape() || !is_known(form.shape()))
    return add(input, sum_to(gradient, form.zeros()));
  if (gradient.dtype() != form.dtype()) return add(input, gradient);
  parents_[input]->add(gradient, is_fresh);
}

void Flow::add_at(int input, const Place& place, bool is_unique) {
  if (!wants(input)) return;
  Gathered& parent = *parents_[input];
  const WriteOptions options{.reduce = Reduce::Add, .unique = is_unique, .deterministic = true};
  if (parent.sum) return set_at(parent.own(), place, gradient(), options);
  parent.add(embed_at(gradient(), form_of(input).zeros(), place, options), true);
}

}  // namespace slicekit

// The gradients of a write with a part. verbs/derivatives.hpp explains them.
#include "core/reductions.hpp"
#include "tensor/autograd/backward_context.hpp"
#include "tensor/ops/indexing.hpp"
#include "tensor/ops/part_write.hpp"
#include "tensor/state.hpp"
#include "verbs/derivatives.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

/// In the order of `Factor`, without a scale if there is none.
using Factors = std::vector<Tensor>;

/// A write as its gradients see it. None of its tensors has a history.
struct SavedWrite {
  /// `wanted` is empty for the share of x itself. Of that factor, only the form is used.
  Tensor derivative(std::optional<Factor> wanted, const Factors& factors,
                    bool source_has_fill) const;

  PartWrite write;
  OpIndex op_index;
  std::vector<Tensor> inputs;
};

/// True if the gradient of some other of the factors reads this one.
bool is_needed(Tensors factors, const Tensor& factor) {
  const auto has_history = [](const Tensor& tensor) { return node_of(tensor) != nullptr; };
  return std::ranges::count_if(factors, has_history) > has_history(factor);
}

Factors saved_factors(Tensors factors) {
  return mapped(factors, [&](const Tensor& factor) {
    return is_needed(factors, factor) ? copy_of(factor) : Form(factor).zeros();
  });
}

/// Its inputs are the write's, the factors, and the operands of the target's index.
class DerivativeOp final : public IndexOp {
 public:
  DerivativeOp(OpIndex op_index, PartWrite write, std::optional<Factor> wanted,
               bool source_has_fill)
      : IndexOp(std::move(op_index)),
        write_(std::move(write)),
        wanted_(wanted),
        source_has_fill_(source_has_fill) {}

  Backward differentiate(Tensors inputs) const override {
    const Tensors fixed = inputs.first(write_.input_count());
    const SavedWrite saved{
        write_, op_index().for_gradient(operands_in(inputs)), {fixed.begin(), fixed.end()}};
    return [saved, wanted = wanted_, has_fill = source_has_fill_,
            kept = saved_factors(factors_in(inputs))](BackwardContext& context) {
      Factors factors = kept;
      factors[std::to_underlying(wanted.value_or(Factor::Target))] = context.gradient();
      for (int k = 0; k < std::ssize(factors); ++k) {
        const int input = saved.write.input_count() + k;
        if (!context.wants(input)) continue;
        Factors others = factors;
        if (wanted) others[k] = Form(factors[k]).zeros();
        context.add(input, saved.derivative(wanted ? std::optional(static_cast<Factor>(k)) : wanted,
                                            others, has_fill && wanted != Factor::Source));
      }
    };
  }

  std::string text(Names inputs) const override {
    static constexpr const char* kNames[] = {"tangent_of_write", "gradient_of_part",
                                             "gradient_of_scale"};
    return call_text(wanted_ ? kNames[std::to_underlying(*wanted_)] : "gradient_of_target", inputs);
  }

 private:
  template <class Inputs>
  Inputs factors_in(Inputs inputs) const {
    return inputs.subspan(write_.input_count(), wanted_ ? 2 + write_.has_scale : 1);
  }

  Array infer_unchecked(Arrays inputs) const override {
    const Array& form = factors_in(inputs)[std::to_underlying(wanted_.value_or(Factor::Target))];
    return Array::placeholder(form.shape(), form.dtype());
  }

  Array evaluate_unchecked(Arrays inputs) const override {
    const Arrays factors = factors_in(inputs);
    const Index index = op_index().index(inputs[0].shape(), operands_in(inputs));
    const Part part = write_.part(inputs);
    WriteCall call{inputs.data(), index, part, write_.options};
    call.options.mode = op_index().mode();
    Caller caller;
    if (!wanted_) return own_share(call, factors[0], caller);
    Contraction contraction{{}, *wanted_, source_has_fill_};
    std::ranges::copy(factors, contraction.factors.begin());
    return contract(call, contraction, caller);
  }

  PartWrite write_;
  std::optional<Factor> wanted_;
  bool source_has_fill_;
};

Tensor SavedWrite::derivative(std::optional<Factor> wanted, const Factors& factors,
                              bool source_has_fill) const {
  SmallVector<Tensor, 4> all(inputs.begin(), inputs.end());
  all.append(factors.begin(), factors.end());
  return perform_at<DerivativeOp>(std::move(all), op_index, write, wanted, source_has_fill);
}

/// `factors` are those that have been saved for the part's x and its scale.
SavedWrite saved_write(PartWrite write, const OpIndex& op_index, Tensors inputs,
                       const Factors& factors) {
  WriteOptions& options = write.options;
  if (write.verb == WritingVerb::Embed) {
    if (options.reduce == Reduce::None) options.reduce = Reduce::Add;
    options.include_self = false;
  }
  std::vector<Tensor> kept;
  for (int i = 0; i < 2 + write.has_scale; ++i) {
    const bool is_read = compares(options.reduce) && (i > 0 || options.include_self);
    const bool is_saved = i > 0 && is_needed(inputs.subspan(1, factors.size()), inputs[i]);
    kept.push_back(!is_read   ? Form(inputs[i]).zeros()
                   : is_saved ? factors[i - 1].detach()
                              : copy_of(inputs[i].detach()));
  }
  write.source = saved_for_gradient(write.source, write.source_operands(inputs));
  kept.append_range(write.source.take_operands());
  return {std::move(write), op_index, std::move(kept)};
}

}  // namespace

Backward gradient_of_writing_part(const PartWrite& write, const OpIndex& op_index, Tensors inputs) {
  const Factors kept = saved_factors(inputs.subspan(1, 1 + write.has_scale));
  return [saved = saved_write(write, op_index, inputs, kept), kept](BackwardContext& context) {
    for (int input = 1; input <= std::ssize(kept); ++input) {
      if (!context.wants(input)) continue;
      Factors factors{context.gradient()};
      factors.append_range(kept);
      factors[input] = Form(factors[input]).zeros();
      context.add(input, saved.derivative(static_cast<Factor>(input), factors, true));
    }
    if (saved.write.verb == WritingVerb::Embed || !context.wants(0)) return;
    const WriteOptions& options = saved.write.options;
    if (options.reduce == Reduce::None || !options.include_self) {
      set_at(context.writable_gradient(), saved.op_index,
             Tensor(broadcast_zeros({}, context.form().dtype())));
    } else if (options.reduce != Reduce::Add) {
      return context.add(0, saved.derivative(std::nullopt, {context.gradient()}, false));
    }
    context.pass_on(0);
  };
}

}  // namespace slicekit

#include "verbs/products.hpp"

#include "verbs/executor.hpp"
#include "verbs/part.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

class ProductSum {
 public:
  ProductSum(const Products& products, Caller& caller) : products_(products) {
    const Ties* ties = products.ties;
    const ByRole<const Part*> given{&products.target,
                                    &products.first,
                                    products.second ? &*products.second : nullptr,
                                    ties ? &ties->rival : nullptr,
                                    nullptr,
                                    ties ? &ties->extreme : nullptr};
    for (int role = 0; role < kRoles; ++role) {
      if (given[role] == nullptr) continue;
      parts_[role] = std::make_unique<ResolvedPart>(*given[role], caller);
      if (!broadcast_into(shape_, parts_[role]->form().shape()))
        fail<ValueError>("could not broadcast shapes ", shape_, " and ",
                         parts_[role]->form().shape(), " together");
    }
    caller.expect_work(std::max(checked_size(shape_, products.dtype) * products.dtype.size(),
                                out().size_in_bytes()));
  }

  void run() {
    if (out().size() == 0 || std::ranges::contains(shape_, 0)) {
      check_indices();
      if (out().size() > 0 && products_.is_blank) paint(out(), nullptr);
    } else if (!try_one_pass()) {
      run_in_steps();
    }
  }

 private:
  const Array& out() const { return products_.target.x; }

  void check_indices() const {
    for (const auto& part : parts_) {
      if (part) part->check_indices();
    }
  }

  bool try_one_pass() {
    Check check = Check::Done;
    RowTransfer rows{.shape = shape_,
                     .operands = {},
                     .value = {products_.dtype, products_.dtype},
                     .reduce = Reduce::Add,
                     .is_unique = products_.is_unique,
                     .is_blank = products_.is_blank};
    for (int role = 0; role < kRoles; ++role) {
      if (!parts_[role]) continue;
      if (!parts_[role]->can_be_planned()) return false;
      if (parts_[role]->check() != Check::Done) check = Check::AsUsed;
      rows.operands[role] = parts_[role]->source();
    }
    // The kernels that sum along a row take two factors. A complex one would spoil an infinity.
    const Array one = Array::scalar(true);
    if (!parts_[kScale] && parts_[kTarget]->form().shape() != shape_ &&
        products_.dtype.kind() != DType::Kind::Complex)
      rows.operands[kScale] = {&one};
    if (parts_[kRival]) {
      rows.operands[kRivalScale] = parts_[kRival]->scale();
      rows.rival = parts_[kRival]->types(Reduce::Max);
    }
    return try_running_rows(rows, products_.is_deterministic, check, [&] { check_indices(); });
  }

  void run_in_steps() const {
    Executor executor(out().device());
    const ProductTypes types{products_.dtype, products_.dtype};
    const Array values = executor.copied(parts_[kSource]->computed(types), shape_, products_.dtype);
    if (parts_[kScale]) executor.copy(values, parts_[kScale]->computed(types), Reduce::Mul);
    if (parts_[kRival]) {
      const auto computed = [](const ResolvedPart& part) {
        return part.computed(part.types(Reduce::Max));
      };
      const Array ties = ties_of(computed(*parts_[kRival]), computed(*parts_[kExtreme]));
      const Array losers = executor.binary(Binary::Equal, ties, Array::scalar(false));
      set(values, {broadcast_view(losers, shape_)}, broadcast_zeros({}, products_.dtype));
    }
    if (products_.is_blank) paint(out(), nullptr);
    set(out(), products_.target.index, executor.sum_to(values, parts_[kTarget]->form().shape()),
        {Reduce::Add, products_.target.options.mode, products_.is_unique,
         products_.is_deterministic});
  }

  const Products& products_;
  ByRole<std::unique_ptr<ResolvedPart>> parts_;
  Shape shape_;
};

}  // namespace

void sum_products(const Products& products, Caller& caller) { ProductSum(products, caller).run(); }

Array ties_of(const Array& rivals, const Array& extremes) {
  Executor executor(compute_device(extremes));
  return executor.binary(Binary::Add, executor.binary(Binary::Equal, rivals, extremes),
                         executor.binary(Binary::NotEqual, rivals, rivals));
}

}  // namespace slicekit

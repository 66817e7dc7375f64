#pragma once

#include "verbs/part.hpp"

namespace slicekit {

/// A write whose operands have been checked, but for the values in its index arrays.
class Write : Immovable {
 public:
  Write(const Shape& shape, DType dtype, Device device, const Index& index, const Array& value,
        const WriteOptions& options, Caller& caller);
  Write(const Shape& shape, DType dtype, Device device, const Index& index, ResolvedPart& value,
        const WriteOptions& options, Caller& caller);

  const Selection& selection() const { return selection_; }
  bool is_empty() const { return bytes_ == 0; }
  bool has_repeats() const { return !is_unique_; }

  void set_reduce(Reduce reduce, bool includes_self) {
    reduce_ = reduce;
    includes_self_ = includes_self || reduce == Reduce::None;
  }

  void check_indices() const;
  void in_place(const Array& target);

  /// `target` overlaps no operand. Indices that have not been checked are so as they are used,
  /// which suits a new target: nobody sees it if the call fails. A blank one is first cleared.
  void into(const Array& target, bool is_blank = false);

  bool can_overlay() const { return !is_empty() && !selection_.has_table() && is_plain(); }
  void overlay(const Array& out, const byte* background) const;

  /// False if `in_place` would compute the part first.
  bool fuses(const Array& target);

  /// The result borrows from this.
  RowTransfer row_transfer(const Array& target, bool is_blank);

 private:
  void check_operands(const Shape& shape, DType dtype, Caller& caller);
  bool is_plain() const { return part_ == nullptr && includes_self_ && reduce_ != Reduce::Mean; }
  Check check_of_both() const;
  bool goes_by_rows(const Array& target) const;
  bool are_windows_apart(const Array& target) const;
  Transfer transfer(const Array& target) const {
    return {Direction::Write, target, selection_, *value_, reduce_};
  }
  bool try_without_rows(const Array& target, bool is_blank) const;
  bool try_whole_windows(const TablePlan& plan, const Array& target, bool is_blank) const;
  bool try_rows(const Array& target, bool is_blank);
  void run(const Array& target) const;
  void run(const TablePlan& plan) const;
  void forget_old_values(const Array& target);
  void replace_value(DType dtype) { value_ = &copy_.emplace(copy_as(*value_, dtype)); }
  void compute_part();
  void cast_if_reused(DType dtype);
  bool try_memmove(const Array& target) const;

  Selection selection_;
  const Array* value_;  // For a part, its form.
  ResolvedPart* part_ = nullptr;
  Deferred<Array> copy_;
  Device device_;
  Reduce reduce_;
  bool includes_self_;
  bool is_deterministic_;
  bool is_unique_;
  bool names_sides_ = false;
  Check check_ = Check::Done;
  int64_t bytes_ = 0;
};

}  // namespace slicekit

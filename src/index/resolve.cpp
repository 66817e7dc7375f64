#include <algorithm>
#include <optional>

#include "core/elements.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "index/item_checks.hpp"
#include "index/range.hpp"
#include "index/selection.hpp"

namespace slicekit {
namespace {

bool is_one_readable_value(const Array& array) {
  return array.size() == 1 && !array.is_placeholder() && array.device().is_host();
}

int64_t only_value(const Array& array, const Bounds& bounds) {
  return visit_integer(array.dtype(),
                       [&]<class T>(T /*type*/) { return bounds.widen(load<T>(array.bytes())); });
}

/// The one step of all a window's entries, if it can keep them whole, and otherwise one.
int64_t usual_step(const Window& window, int64_t length) {
  if (!window.step || !is_one_readable_value(*window.step) || window.size < 2) return 1;
  const int64_t step = only_value(*window.step, {0, 0, 1, false, Mode::Drop});
  const int64_t longest = (length - 1) / (window.size - 1);
  return step != 0 && step >= -longest && step <= longest ? step : 1;
}

/// Builds a Selection from the items of an index, left to right.
class Resolver {
 public:
  Resolver(const Shape& shape, Mode mode, EntryCounter count_entries, Selection& selection)
      : shape_(shape),
        mode_(mode),
        count_entries_(count_entries),
        selection_(selection),
        origin_(selection.origin.resize_for_overwrite(shape.size())) {}

  void resolve(const Index& index) {
    spare_axes_ = spare_axes(index, shape_.size());
    index_ = &index;
    selection_.reads_fill = drops(mode_);
    for (const Item& item : index) {
      if (const auto* slice = std::get_if<Slice>(&item)) [[likely]] {
        add(*slice);
      } else {
        std::visit([this](const auto& alternative) { add(alternative); }, item);
      }
    }
    while (axis_ < shape_.size()) add_walk({0, 1, length()});
    is_outer_ ? enclose_table() : insert_table();
    if (selection_.shape.size() > kMaxRank) {
      fail<IndexError>("the result would have ", selection_.shape.size(),
                       " axes, but an array has at most ", kMaxRank);
    }
    if (selection_.shape.empty() && index.size() == shape_.size()) selection_.max_value_rank = 0;
    if (has_whole_mask_ && index.size() == 1) selection_.max_value_rank = 1;
  }

 private:
  int64_t length() const { return shape_[axis_]; }

  void add(int64_t integer) {
    note_advanced();
    const Bounds bounds{axis_, length(), 1, false, Mode::Raise};
    const int64_t position = bounds.start_of<Mode::Raise>(integer);
    if (length() != kUnknown && !bounds.is_inside(position)) bounds.reject(integer);
    consume_axis(position);
  }

  [[gnu::always_inline]] void add(const Slice& slice) {
    if (slice.step == 0) fail<ValueError>("slice step cannot be zero, but is 0 for axis ", axis_);
    add_walk(length() == kUnknown ? Range{0, 1, kUnknown} : range_of(slice, length()));
  }

  void add(UnknownSlice slice) {
    selection_.has_unknown_items = true;
    add_walk({0, 1, slice.length});
  }

  void add(Ellipsis /*unused*/) {
    for (int i = 0; i < spare_axes_; ++i) add_walk({0, 1, length()});
    after_advanced_ = false;  // Even an empty ellipsis separates index arrays.
  }

  void add(NewAxis /*unused*/) { add_result_axis(1, {kNoAxis, 0}); }

  void add(const Outer& outer) {
    if (&outer != std::get_if<Outer>(index_->data()))
      fail<IndexError>("outer[...] is a whole index, and cannot be an item of another");
    is_outer_ = true;
  }

  void add(const Along& along) {
    if (index_->size() > 1)
      fail<IndexError>("along(...) is a whole index, and cannot stand beside other items");
    const int axis = checked_axis(along, shape_.size());
    add_lookup(along.indices, bounds_for(axis, 1, false));
    for (const int64_t count : shape_along(along, axis, shape_)) {
      add_result_axis(count, axis_ == axis || length() == 1 ? Walk{kNoAxis, 0} : Walk{axis_, 1});
      consume_axis(0);
    }
    selection_.table_end = shape_.size();
  }

  void add(bool truth) {
    refuse_in_outer("a truth value");
    note_advanced();
    broadcast_table({truth ? 1 : 0});
    has_whole_mask_ = shape_.empty();
  }

  void add(const Array& array) {
    if (is_outer_ && array.rank() > 1) {
      fail<IndexError>("outer takes arrays and masks with one axis, but the one for axis ", axis_,
                       " has shape ", array.shape());
    }
    if (array.dtype() == DType::Bool) return add_mask(array);
    if (array.dtype().kind() != DType::Kind::Integer) {
      fail<IndexError>(
          "arrays used as indices must be of integer (or boolean) type, but the one "
          "for axis ",
          axis_, " holds ", array.dtype());
    }
    const Bounds bounds = bounds_for(axis_, 1, false);
    if (!is_outer_ || array.rank() == 0) return consume_axis(look_up(array, bounds));
    add_outer_axis(add_lookup(array, bounds), array.shape()[0]);
    consume_axis(0);
  }

  void add(const Window& window) {
    refuse_in_outer("a window");
    const Bounds bounds = bounds_for(axis_, window.size, true, window.step || window.lengths);
    check_form(window, bounds);
    if (!window.step && !window.lengths)
      return add_walk({look_up(window.starts, bounds), 1, window.size});
    note_advanced();
    broadcast_table(window.starts.shape());
    for (const std::optional<Array>* array : {&window.step, &window.lengths}) {
      if (!*array) continue;
      broadcast_table((*array)->shape());
      selection_.has_unknown_items |= (*array)->is_placeholder();
    }
    selection_.reads_fill |= window.lengths.has_value();
    add_lookup(window.starts, bounds).window = &window;
    add_walk({0, usual_step(window, length()), window.size});
  }

  void add(const Segments& segments) {
    refuse_in_outer("segments");
    check_form(segments);
    const Array& offsets = segments.offsets;
    Lookup& lookup = add_lookup(offsets, bounds_for(axis_, 1, false));
    lookup.is_segments = true;
    // A GPU checks these as it does index arrays, which spares a wait. A large total is
    // checked now, since a wrong one would first exhaust the memory.
    const bool is_checked_later = !offsets.device().is_host() && mode_ == Mode::Raise &&
                                  segments.total > 0 && segments.total <= 16 * MiB &&
                                  offsets.size() > 1;
    if (!offsets.is_placeholder())
      lookup.totals = is_checked_later ? MaskTotals{*segments.total} : count_entries_(offsets);
    const int64_t total =
        lookup.totals.empty() ? segments.total.value_or(kUnknown) : lookup.totals[0];
    check_total(segments.total.value_or(total), total);
    note_advanced();
    broadcast_table({total});
    consume_axis(0);
  }

  void add_mask(const Array& mask) {
    if (mask.rank() == 0 && is_one_readable_value(mask))
      return add(load<Truth>(mask.bytes()).byte != 0);
    if (mask.rank() == 0) refuse_in_outer("a truth value");
    note_advanced();
    Lookup& lookup = add_lookup(mask, {axis_, 0, 1, false, mode_});
    for (const int64_t mask_length : mask.shape()) {
      // NumPy lets an empty axis of a mask stand for any length.
      if (!may_equal(mask_length, length()) && mask_length != 0) {
        fail<IndexError>("boolean index did not match indexed array along axis ", axis_,
                         "; size of axis is ", length(),
                         " but size of corresponding boolean axis is ", mask_length);
      }
      consume_axis(0);
    }
    if (!mask.is_placeholder()) lookup.totals = count_entries_(mask);
    const int64_t count = lookup.totals.empty() ? kUnknown : lookup.totals.back();
    is_outer_ ? add_outer_axis(lookup, count) : broadcast_table({count});
    has_whole_mask_ = mask.shape() == shape_;
  }

  /// Returns the origin on the axis. A single value that stays inside it needs no lookup.
  int64_t look_up(const Array& values, const Bounds& bounds) {
    note_advanced();
    broadcast_table(values.shape());
    if (is_one_readable_value(values) && length() != kUnknown) {
      const int64_t value = only_value(values, bounds);
      const int64_t start = bounds.start_of(value);
      if (bounds.is_inside(start)) return start;
      if (values.rank() == 0 && (mode_ == Mode::Raise || bounds.admits_nothing()))
        bounds.reject(value);
    }
    add_lookup(values, bounds);
    return 0;
  }

  Bounds bounds_for(int axis, int64_t size, bool is_window, bool has_steps = false) const {
    if (shape_[axis] > kFarthest && (has_steps || (folds(mode_) && mode_ != Mode::Wrap))) {
      fail<ValueError>("axis ", axis, " has size ", shape_[axis],
                       ", which is too long to be mirrored or to have windows with steps");
    }
    return {axis, shape_[axis], size, is_window, mode_};
  }

  Lookup& add_lookup(const Array& values, const Bounds& bounds) {
    selection_.has_unknown_items |= values.is_placeholder();
    return selection_.lookups.emplace_back(values, bounds);
  }

  void refuse_in_outer(const char* what) const {
    if (!is_outer_) return;
    fail<IndexError>(
        "outer takes integers, slices, '...', None, and arrays and masks with one axis, "
        "but got ",
        what, " for axis ", axis_);
  }

  /// Until the table's end is known, `axes_after` counts the axes up to the lookup's own.
  void add_outer_axis(Lookup& lookup, int64_t count) {
    if (selection_.table_end == 0) selection_.table_begin = selection_.shape.size();
    add_result_axis(count, {kNoAxis, 0});
    lookup.axes_after = selection_.table_end = selection_.shape.size();
  }

  void consume_axis(int64_t origin) { origin_[axis_++] = origin; }

  [[gnu::always_inline]] void add_walk(Range range) {
    add_result_axis(range.count, {axis_, range.step});
    consume_axis(range.start);
  }

  [[gnu::always_inline]] void add_result_axis(int64_t count, Walk walk) {
    selection_.shape.push_back(count);
    selection_.walks.push_back(walk);
    after_advanced_ = false;
  }

  /// NumPy's rule: the table stands where the advanced items do if they are adjacent, and first
  /// otherwise. Integers count as advanced.
  void note_advanced() {
    if (!after_advanced_) table_position_ = table_position_ ? 0 : selection_.shape.size();
    after_advanced_ = true;
  }

  void broadcast_table(const Shape& shape) {
    if (table_.empty()) return table_.append(shape.begin(), shape.end());
    if (!broadcast_into(table_, shape)) {
      fail<IndexError>(
          "shape mismatch: indexing arrays could not be broadcast together with shapes ", table_,
          " and ", shape);
    }
  }

  /// The table of an outer index goes from its first array to its last, with any slices between.
  void enclose_table() {
    for (Lookup& lookup : selection_.lookups)
      lookup.axes_after = selection_.table_end - lookup.axes_after;
  }

  void insert_table() {
    if (table_.empty()) return;
    selection_.table_begin = selection_.table_end = table_position_.value_or(0);
    for (const int64_t count : table_) {
      selection_.shape.insert(selection_.table_end, count);
      selection_.walks.insert(selection_.table_end++, {kNoAxis, 0});
    }
  }

  const Shape& shape_;
  Mode mode_;
  EntryCounter count_entries_;
  Selection& selection_;
  int64_t* origin_;
  const Index* index_ = nullptr;
  int axis_ = 0;  // The next one of the indexed array.
  int spare_axes_ = 0;
  Shape table_;
  std::optional<int> table_position_;
  bool after_advanced_ = false;
  bool has_whole_mask_ = false;
  bool is_outer_ = false;
};

}  // namespace

Selection resolve(const Shape& shape, const Index& index, Mode mode, EntryCounter count_entries) {
  Selection selection;
  Resolver(shape, mode, count_entries, selection).resolve(index);
  return selection;
}

int leading_axes_of(const Shape& shape, const Array& index) {
  if (index.rank() > shape.size()) return 0;
  if (index.dtype() != DType::Bool) return index.dtype() == DType::Int64 && index.rank() == 1;
  return std::equal(index.shape().begin(), index.shape().end(), shape.begin()) ? index.rank() : 0;
}

void check_value_shape(const Shape& shape, const Selection& selection) {
  if (shape.size() > selection.max_value_rank) {
    if (selection.max_value_rank == 0) {
      fail<ValueError>("setting an array element with a sequence: the value has shape ", shape);
    }
    fail<TypeError>(
        "assignment through a mask over every axis requires a 0 or 1-dimensional "
        "value, but the value has shape ",
        shape);
  }
  // As in NumPy, the value may have more axes than the selection if their length is one.
  for (int i = 0, axis = selection.shape.size() - shape.size(); i < shape.size(); ++i, ++axis) {
    if (!may_equal(shape[i], 1) && (axis < 0 || !may_equal(shape[i], selection.shape[axis]))) {
      fail<ValueError>("could not broadcast value of shape ", shape, " into selection of shape ",
                       selection.shape, ": axis ", i, " of the value has length ", shape[i]);
    }
  }
}

}  // namespace slicekit

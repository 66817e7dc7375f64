#include <algorithm>
#include <optional>

#include "core/elements.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "index/range.hpp"
#include "index/selection.hpp"

namespace slicekit {
namespace {

/// Each lap of a ring is planned on its own, so a mistyped size would otherwise take hours.
constexpr int64_t kMaxLaps = 1 << 24;

bool is_one_readable_value(const Array& array) {
  return array.size() == 1 && !array.is_placeholder() && array.device().is_host();
}

bool is_advanced(const Item& item) {
  return std::holds_alternative<Array>(item) || std::holds_alternative<Window>(item) ||
         std::holds_alternative<bool>(item) || std::holds_alternative<Segments>(item);
}

bool is_mask(const Item& item) {
  const auto* array = std::get_if<Array>(&item);
  return array ? array->dtype() == DType::Bool : std::holds_alternative<bool>(item);
}

/// For any item but a slice.
int axes_consumed(const Item& item) {
  if (const auto* array = std::get_if<Array>(&item)) {
    return array->dtype() == DType::Bool ? array->rank() : 1;
  }
  return std::holds_alternative<int64_t>(item) || std::holds_alternative<UnknownSlice>(item) ||
         std::holds_alternative<Window>(item) || std::holds_alternative<Segments>(item);
}

/// How many axes the ellipsis stands for, whether it is written or implied at the end.
int spare_axes(const Index& index, int rank) {
  int consumed = 0;
  int ellipses = 0;
  for (const Item& item : index) {
    if (std::holds_alternative<Slice>(item)) [[likely]] {
      ++consumed;
      continue;
    }
    consumed += axes_consumed(item);
    ellipses += std::holds_alternative<Ellipsis>(item);
  }
  if (ellipses > 1) fail<IndexError>("an index can only have a single ellipsis ('...')");
  if (consumed > rank) {
    fail<IndexError>("too many indices for array: array is ", rank, "-dimensional, but ", consumed,
                     " were indexed");
  }
  return rank - consumed;
}

void check_form(const Segments& segments) {
  const Array& offsets = segments.offsets;
  if (offsets.rank() != 1 || offsets.size() == 0) {
    fail<ValueError>("the offsets of segments must have one axis and start with 0, but have shape ",
                     offsets.shape());
  }
  if (offsets.dtype().kind() != DType::Kind::Integer)
    fail<IndexError>("the offsets of segments must be integers, but are ", offsets.dtype());
  if (segments.total.value_or(0) < 0)
    fail<ValueError>("the total of segments, ", *segments.total, ", is negative");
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
    for (const Item& item : index) {
      if (const auto* slice = std::get_if<Slice>(&item)) [[likely]] {
        add(*slice);
      } else {
        std::visit([this](const auto& alternative) { add(alternative); }, item);
      }
    }
    while (axis_ < shape_.size()) add_walk({0, 1, length()});
    if (!table_.empty()) insert_table();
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

  void add(bool truth) {
    note_advanced();
    broadcast_table({truth ? 1 : 0});
    has_whole_mask_ = shape_.empty();
  }

  void add(const Array& array) {
    if (array.dtype() == DType::Bool) return add_mask(array);
    if (array.dtype().kind() != DType::Kind::Integer) {
      fail<IndexError>(
          "arrays used as indices must be of integer (or boolean) type, but the one "
          "for axis ",
          axis_, " holds ", array.dtype());
    }
    consume_axis(look_up(array, {axis_, length(), 1, false, mode_}));
  }

  void add(const Window& window) {
    if (window.starts.dtype().kind() != DType::Kind::Integer) {
      fail<IndexError>("the starts of a window must be integers, but those for axis ", axis_,
                       " are ", window.starts.dtype());
    }
    if (window.size < 0) {
      fail<ValueError>("window size ", window.size, " for axis ", axis_, " is negative");
    }
    if (!cuts_windows(mode_) && length() != kUnknown && window.size > length()) {
      fail<IndexError>("a window of size ", window.size, " does not fit axis ", axis_,
                       " with size ", length());
    }
    if (folds(mode_) && length() > 0 && window.size / length() > kMaxLaps) {
      fail<ValueError>("a window of size ", window.size, " would wrap around axis ", axis_,
                       " with size ", length(), " more than ", kMaxLaps, " times");
    }
    const int64_t start = look_up(window.starts, {axis_, length(), window.size, true, mode_});
    add_walk({start, 1, window.size});
  }

  void add(const Segments& segments) {
    check_form(segments);
    const Array& offsets = segments.offsets;
    Lookup& lookup =
        selection_.lookups.emplace_back(offsets, Bounds{axis_, length(), 1, false, mode_});
    lookup.is_segments = true;
    selection_.has_unknown_items |= offsets.is_placeholder();
    if (!offsets.is_placeholder()) lookup.totals = count_entries_(offsets);
    const int64_t total =
        lookup.totals.empty() ? segments.total.value_or(kUnknown) : lookup.totals[0];
    if (segments.total.value_or(total) != total) {
      fail<ValueError>("the total of segments is given as ", *segments.total,
                       ", but their last offset is ", total);
    }
    note_advanced();
    broadcast_table({total});
    consume_axis(0);
  }

  void add_mask(const Array& mask) {
    if (mask.rank() == 0 && is_one_readable_value(mask))
      return add(load<Truth>(mask.bytes()).byte != 0);
    note_advanced();
    Lookup& lookup = selection_.lookups.emplace_back(mask, Bounds{axis_, 0, 1, false, mode_});
    for (const int64_t mask_length : mask.shape()) {
      // NumPy lets an empty axis of a mask stand for any length.
      if (!may_equal(mask_length, length()) && mask_length != 0) {
        fail<IndexError>("boolean index did not match indexed array along axis ", axis_,
                         "; size of axis is ", length(),
                         " but size of corresponding boolean axis is ", mask_length);
      }
      consume_axis(0);
    }
    selection_.has_unknown_items |= mask.is_placeholder();
    if (!mask.is_placeholder()) lookup.totals = count_entries_(mask);
    broadcast_table({lookup.totals.empty() ? kUnknown : lookup.totals.back()});
    has_whole_mask_ = mask.shape() == shape_;
  }

  /// Returns the origin on the axis. A single value that stays inside it needs no lookup.
  int64_t look_up(const Array& values, const Bounds& bounds) {
    note_advanced();
    broadcast_table(values.shape());
    if (is_one_readable_value(values) && length() != kUnknown) {
      const int64_t value = visit_integer(values.dtype(), [&]<class T>(T /*type*/) {
        return bounds.widen(load<T>(values.bytes()));
      });
      const int64_t start = bounds.start_of(value);
      if (bounds.is_inside(start)) return start;
      if (values.rank() == 0 && (mode_ == Mode::Raise || bounds.admits_nothing()))
        bounds.reject(value);
    }
    selection_.has_unknown_items |= values.is_placeholder();
    selection_.lookups.emplace_back(values, bounds);
    return 0;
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

  void insert_table() {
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
  int axis_ = 0;  // The next one of the indexed array.
  int spare_axes_ = 0;
  Shape table_;
  std::optional<int> table_position_;
  bool after_advanced_ = false;
  bool has_whole_mask_ = false;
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

Shape first_axes(const Index& index, int rank) {
  Shape axes;
  int axis = 0;
  for (const Item& item : index) {
    axes.push_back(axis);
    if (std::holds_alternative<Ellipsis>(item)) axis += spare_axes(index, rank);
    axis += std::holds_alternative<Slice>(item) ? 1 : axes_consumed(item);
  }
  return axes;
}

bool is_basic(const Index& index) { return std::ranges::none_of(index, is_advanced); }

bool has_arrays(const Index& index) {
  return std::ranges::any_of(index, is_mask) || may_repeat(index, Mode::Raise);
}

bool may_repeat(const Index& index, Mode mode) {
  return std::ranges::any_of(index, [mode](const Item& item) {
    if (const auto* window = std::get_if<Window>(&item))
      return window->starts.rank() > 0 || folds(mode);
    if (std::holds_alternative<Segments>(item)) return true;
    return std::holds_alternative<Array>(item) && !is_mask(item) &&
           std::get<Array>(item).rank() > 0;
  });
}

bool has_lone_mask(const Index& index) {
  return std::ranges::count_if(index, is_advanced) == 1 && std::ranges::any_of(index, is_mask);
}

void check_offsets(std::span<const int64_t> offsets) {
  if (offsets[0] != 0)
    fail<ValueError>("the offsets of segments must start at 0, but start at ", offsets[0]);
  const auto fall = std::ranges::is_sorted_until(offsets);
  if (fall == offsets.end()) return;
  fail<ValueError>("the offsets of segments must never fall, but go from ", fall[-1], " to ", *fall,
                   " at position ", fall - offsets.begin());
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

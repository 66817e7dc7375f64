#include "c/arguments.hpp"

#include <cmath>
#include <vector>

#include "core/dlpack.hpp"
#include "core/reductions.hpp"
#include "index/modes.hpp"

namespace slicekit::c {
namespace {

static_assert(SLICEKIT_MAX_RANK == kMaxRank && SLICEKIT_UNKNOWN == kUnknown);
static_assert(SLICEKIT_SYMMETRIC + 1 == std::size(kModes));
static_assert(SLICEKIT_DL_BOOL == dlpack::kBool);
static_assert(SLICEKIT_MEAN == std::size(kReductions));

Mode mode_numbered(std::int32_t number) {
  if (number < 0 || number > SLICEKIT_SYMMETRIC) fail<ValueError>("there is no mode ", number);
  return static_cast<Mode>(number);
}

/// The tag tells apart the types of one size that can only be moved.
DType dtype_of(DLDataType type) {
  const auto tag = static_cast<std::uint16_t>(type.code << 8 | type.bits);
  if (const std::optional<DType> number = dlpack::number_type_of(type)) return *number;
  const DType dtype = DType::opaque(type.bits * type.lanes / 8, tag);
  dtype.set_name(joined("DLPack's type {", +type.code, ", ", +type.bits, ", ", type.lanes, "}"));
  return dtype;
}

void check_reach(const DLTensor& tensor, DType dtype, const char* name) {
  double bytes = 0;
  for (int axis = 0; tensor.strides != nullptr && axis < tensor.ndim; ++axis) {
    const auto steps = static_cast<double>(std::max<int64_t>(tensor.shape[axis], 1) - 1);
    bytes += steps * std::abs(static_cast<double>(tensor.strides[axis])) *
             static_cast<double>(dtype.size());
  }
  if (bytes > 0x1p62) fail<ValueError>("the strides of ", name, " reach beyond any memory");
}

std::optional<int64_t> unless_none(int64_t bound) {
  return bound == SLICEKIT_NONE ? std::nullopt : std::optional(bound);
}

template <class T>
std::span<const T> list_of(const T* first, size_t count, const char* name) {
  if (count > 0 && first == nullptr) fail<ValueError>("the index's ", name, " are null");
  return {first, count};
}

}  // namespace

Shape shape_from(const int64_t* lengths, std::int32_t rank, const char* name) {
  if (rank < 0 || rank > kMaxRank)
    fail<ValueError>(name, " has ", rank, " axes, but may have from 0 to ", kMaxRank);
  if (rank > 0 && lengths == nullptr) fail<ValueError>("the shape of ", name, " is null");
  return {lengths, lengths + rank};
}

Arguments::Arguments(const slicekit_options* options, bool takes_placeholders)
    : options_(options != nullptr ? *options : slicekit_options{}),
      takes_placeholders_(takes_placeholders),
      stream_(options_.stream) {}

Array Arguments::array(const DLTensor* tensor, const char* name) {
  if (tensor == nullptr) fail<ValueError>(name, " is null");
  const Shape shape = shape_from(tensor->shape, tensor->ndim, name);
  const DType dtype = dtype_of(tensor->dtype);
  if (tensor->data == nullptr && !(is_known(shape) && std::ranges::contains(shape, 0))) {
    if (!takes_placeholders_) fail<ValueError>("the data of ", name, " is null");
    return Array::placeholder(shape, dtype);
  }
  check_reach(*tensor, dtype, name);
  Array array = dlpack::borrow(*tensor, dtype, Access::ReadWrite);
  extents_.push_back(extent_of(array));
  return array;
}

std::optional<Array> Arguments::optional_array(const DLTensor* tensor, const char* name) {
  return tensor != nullptr ? std::optional(array(tensor, name)) : std::nullopt;
}

Item Arguments::item(const slicekit_item& item) {
  switch (item.kind) {
    case SLICEKIT_ALL:
      return all;
    case SLICEKIT_INTEGER:
      return item.start;
    case SLICEKIT_SLICE:
      return Slice{unless_none(item.start), unless_none(item.stop), unless_none(item.step)};
    case SLICEKIT_ELLIPSIS:
      return ellipsis;
    case SLICEKIT_NEW_AXIS:
      return new_axis;
    case SLICEKIT_ARRAY:
      return array(item.array, "an index array");
    case SLICEKIT_WINDOW:
      return Window{array(item.array, "a window's array of starts"), item.size,
                    optional_array(item.steps, "a window's array of steps"),
                    optional_array(item.lengths, "a window's array of lengths")};
    case SLICEKIT_SEGMENTS:
      return segments(array(item.array, "an array of offsets"),
                      item.size != 0 ? std::optional(item.size) : std::nullopt);
    case SLICEKIT_ALONG:
      return Along{array(item.array, "an index array"), item.axis};
    case SLICEKIT_OUTER:
      return Outer{};
    default:
      fail<IndexError>("there is no kind of item ", item.kind);
  }
}

Index Arguments::index(const slicekit_index* index) {
  if (index == nullptr) return {};
  if (index->text != nullptr && index->item_count > 0)
    fail<IndexError>("an index has either text or items, but this has both");
  if (index->text == nullptr) {
    if (index->array_count > 0) fail<IndexError>("an index has arrays, but no text to put them in");
    Index items;
    for (const slicekit_item& given : list_of(index->items, index->item_count, "items"))
      items.push_back(item(given));
    return items;
  }
  std::vector<Array> arrays;
  for (const DLTensor& tensor : list_of(index->arrays, index->array_count, "arrays"))
    arrays.push_back(array(&tensor, "an index array"));
  return parse_index(index->text, arrays);
}

Part Arguments::part(const slicekit_part* part) {
  if (part == nullptr) fail<ValueError>("the value is null");
  return {array(part->x, "the value's x"), index(part->index),
          optional_array(part->scale, "the scale"), read_options(part->mode, part->fill)};
}

ReadOptions Arguments::read_options(std::int32_t mode, const DLTensor* fill) {
  return {mode_numbered(mode), optional_array(fill, "the fill value")};
}

WriteOptions Arguments::write_options() const {
  if (options_.reduce < 0 || options_.reduce > SLICEKIT_MEAN)
    fail<ValueError>("there is no reduction ", options_.reduce);
  return {static_cast<Reduce>(options_.reduce), mode_numbered(options_.mode), options_.unique,
          options_.deterministic, !options_.exclude_self};
}

bool Arguments::is_latest_apart() const {
  return std::none_of(extents_.begin(), extents_.end() - 1,
                      [&](Extent earlier) { return earlier.overlaps(extents_.back()); });
}

}  // namespace slicekit::c

// The verbs as XLA's foreign functions. XLA calls them on its own threads, without the GIL.
#include "binding/classes.hpp"
#include "binding/derivatives.hpp"
#include "core/floating_point.hpp"

#if __has_include(<xla/ffi/api/ffi.h>)
#include <xla/ffi/api/ffi.h>

#include <algorithm>
#include <vector>

#include "binding/gpu_call.hpp"
#include "core/reductions.hpp"
#include "verbs/caller.hpp"

namespace slicekit::python {
namespace {

namespace ffi = ::xla::ffi;

/// XLA's type for each of `DType::Code` but the last.
constexpr ffi::DataType kTypes[DType::Opaque] = {
    ffi::PRED, ffi::S8,  ffi::S16,      ffi::S32,        ffi::S64,    ffi::U8,         ffi::U16,
    ffi::U32,  ffi::U64, ffi::F8E4M3FN, ffi::F8E4M3FNUZ, ffi::F8E5M2, ffi::F8E5M2FNUZ, ffi::F16,
    ffi::BF16, ffi::F32, ffi::F64,      ffi::C64,        ffi::C128};

DType dtype_of(ffi::DataType type) {
  const auto* found = std::ranges::find(kTypes, type);
  if (found != std::end(kTypes)) return static_cast<DType::Code>(found - kTypes);
  return DType::opaque(ffi::ByteWidth(type), static_cast<std::uint16_t>(type));
}

Array array_in(const ffi::AnyBuffer& buffer, Device device) {
  const Shape shape(buffer.dimensions().begin(), buffer.dimensions().end());
  const DType dtype = dtype_of(buffer.element_type());
  return {buffer.untyped_data(), dtype,   shape, Array::contiguous_strides(shape, dtype),
          Access::ReadWrite,     nullptr, device};
}

/// Gives a verb the result that XLA has allocated.
class XlaCaller final : public Caller {
 public:
  explicit XlaCaller(const Array& result) : result_(result) {}

  bool maps_zeros() const override { return false; }

  Array allocate(const Shape& shape, DType dtype, Device /*device*/,
                 Contents /*contents*/) override {
    if (shape != result_.shape() || dtype != result_.dtype()) {
      fail<ValueError>("the result has shape ", shape, ", but was compiled with shape ",
                       result_.shape());
    }
    return result_;
  }

 private:
  const Array& result_;
};

/// Calls `work(operands, result)`.
template <class Work>
ffi::Error handle(Device device, ffi::RemainingArgs buffers, ffi::Result<ffi::AnyBuffer> result,
                  const Work& work) try {
  // XLA's threads flush subnormal numbers to zero, and an eager call does not.
  const FloatingPointScope arithmetic(FE_DFL_ENV);
  std::vector<Array> operands;
  operands.reserve(buffers.size());
  for (size_t i = 0; i < buffers.size(); ++i)
    operands.push_back(array_in(*buffers.get<ffi::AnyBuffer>(i), device));
  work(operands, array_in(*result, device));
  return ffi::Error::Success();
} catch (const std::exception& error) {
  return ffi::Error::InvalidArgument(error.what());
}

WriteOptions options_numbered(int64_t reduce, int64_t mode, bool unique, bool deterministic) {
  if (mode >= std::ssize(kModes) || reduce > std::ssize(kReductions))
    fail<ValueError>("this program was saved by a later slicekit, and has an option that is new");
  return {static_cast<Reduce>(reduce), static_cast<Mode>(mode), unique, deterministic};
}

struct PlainCall {
  template <class Binding>
  static auto bound(Binding&& binding) {
    return std::forward<Binding>(binding)
        .RemainingArgs()
        .template Ret<ffi::AnyBuffer>()
        .template Attr<std::string_view>("verb")
        .template Attr<std::string_view>("index")
        .template Attr<int64_t>("reduce")
        .template Attr<int64_t>("mode")
        .template Attr<bool>("unique")
        .template Attr<bool>("deterministic");
  }

  /// The operands are x and the fill for `get`, x and the value for `set`, the value for
  /// `embed`, and an assignment's gradient for `last_writes`. The index's arrays follow them. For
  /// `set`, the result is x's memory.
  void operator()(std::span<const Array> operands, const Array& result) const {
    const WriteOptions options = options_numbered(reduce, mode, unique, deterministic);
    const Index index = parse_index(text, operands.subspan(verb == "get" || verb == "set" ? 2 : 1));
    XlaCaller caller(result);
    if (verb == "get") get(operands[0], index, {options.mode, &operands[1]}, caller);
    if (verb == "set") set(result, index, operands[1], options, caller);
    if (verb == "embed") embed(operands[0], result.shape(), index, options, caller);
    if (verb != "last_writes") return;
    const Index everything;
    EncodedPartCall call{{}, index, options, everything, Mode::Raise, false};
    call.operands[EncodedPartCall::kTargetFactor] = operands[0];
    call.derivative("source", result, caller);
  }

  std::string_view verb;
  std::string_view text;
  int64_t reduce;
  int64_t mode;
  bool unique;
  bool deterministic;
};

struct CallWithPart {
  template <class Binding>
  static auto bound(Binding&& binding) {
    return PlainCall::bound(std::forward<Binding>(binding))
        .template Attr<std::string_view>("source_index")
        .template Attr<int64_t>("source_mode")
        .template Attr<bool>("include_self")
        .template Attr<bool>("source_has_fill")
        .template Attr<int64_t>("slots");
  }

  /// The operands are those that have a bit in `slots`, and then the arrays of the two indices. For
  /// `updated`, the result is x's memory.
  void operator()(std::span<const Array> operands, const Array& result) const {
    const auto arrays = operands.subspan(std::popcount<std::uint64_t>(slots));
    const auto count = static_cast<size_t>(std::ranges::count(plain.text, '?'));
    const Index index = parse_index(plain.text, arrays.first(count));
    const Index source_index = parse_index(source_text, arrays.subspan(count));
    EncodedPartCall call{
        {},
        index,
        options_numbered(plain.reduce, plain.mode, plain.unique, plain.deterministic),
        source_index,
        options_numbered(0, source_mode, false, false).mode,
        source_has_fill};
    call.options.include_self = include_self;
    for (int slot = 0, next = 0; slot < EncodedPartCall::kSlots; ++slot) {
      if ((slots >> slot & 1) != 0) call.operands[slot] = operands[next++];
    }
    XlaCaller caller(result);
    if (plain.verb == "updated") return set(result, index, call.part(), call.options, caller);
    if (plain.verb == "embed")
      return void(embed(call.part(), result.shape(), index, call.options, caller));
    call.derivative(plain.verb, result, caller);
  }

  PlainCall plain;
  std::string_view source_text;
  int64_t source_mode;
  bool include_self;
  bool source_has_fill;
  int64_t slots;
};

template <class Work>
XLA_FFI_Error* on_cpu(XLA_FFI_CallFrame* frame) {
  static const auto* const handler =
      Work::bound(ffi::Ffi::Bind())
          .To([](auto buffers, auto result, auto... attributes) {
            return handle(Device{}, buffers, result, Work{attributes...});
          })
          .release();
  return handler->Call(frame);
}

template <class Work>
XLA_FFI_Error* on_cuda(XLA_FFI_CallFrame* frame) {
  static const auto* const handler =
      Work::bound(ffi::Ffi::Bind().Ctx<ffi::PlatformStream<void*>>().Ctx<ffi::DeviceOrdinal>())
          .To([](void* stream, std::int32_t ordinal, auto buffers, auto result,
                 auto... attributes) {
            const Device device{Device::Cuda, static_cast<std::uint8_t>(ordinal)};
            const GpuCall call(device, stream);
            return handle(device, buffers, result, Work{attributes...});
          })
          .release();
  return handler->Call(frame);
}

nb::capsule capsule_of(XLA_FFI_Handler* handler) { return {reinterpret_cast<void*>(handler)}; }

template <class Work>
void add_handlers(nb::dict& handlers, const char* target) {
  handlers[nb::make_tuple(target, "cpu")] = capsule_of(on_cpu<Work>);
  handlers[nb::make_tuple(target, "CUDA")] = capsule_of(on_cuda<Work>);
}

}  // namespace

void bind_xla_handlers(nb::module_& module) {
  nb::dict handlers;
  add_handlers<PlainCall>(handlers, "slicekit");
  add_handlers<CallWithPart>(handlers, "slicekit_part");
  module.attr("_xla_handlers") = handlers;
}

}  // namespace slicekit::python

#else

void slicekit::python::bind_xla_handlers(nb::module_& module) {
  module.attr("_xla_handlers") = nb::dict();
}

#endif

#pragma once

#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <utility>

#include "core/text.hpp"

// DLPack's tensors as arrays, for the C interface and the Python module. Nothing else needs DLPack,
// so all of this is inline.
namespace slicekit::dlpack {

// Older headers lack these names, but the numbers are part of the ABI.
inline constexpr std::uint8_t kBool = 6;
inline constexpr std::uint8_t kFloat8E4M3FN = 10;
inline constexpr std::uint8_t kFloat8E4M3FNUZ = 11;
inline constexpr std::uint8_t kFloat8E5M2 = 12;
inline constexpr std::uint8_t kFloat8E5M2FNUZ = 13;

/// DLPack's code for each of `DType::Code` but the last.
inline constexpr std::uint8_t kCodes[DType::Opaque] = {
    kBool,     kDLInt,   kDLInt,        kDLInt,          kDLInt,      kDLUInt,         kDLUInt,
    kDLUInt,   kDLUInt,  kFloat8E4M3FN, kFloat8E4M3FNUZ, kFloat8E5M2, kFloat8E5M2FNUZ, kDLFloat,
    kDLBfloat, kDLFloat, kDLFloat,      kDLComplex,      kDLComplex};

/// Empty for a type that the engine can only move. Throws TypeError if it cannot do even that.
inline std::optional<DType> number_type_of(DLDataType type) {
  const unsigned bits = type.bits * type.lanes;
  if (bits % 8 != 0 || bits == 0)
    fail<TypeError>("elements of ", bits, " bits are not supported: they must be whole bytes");
  for (int code = DType::Opaque - 1; code >= 0 && type.lanes == 1; --code) {
    const DType dtype = static_cast<DType::Code>(code);
    if (kCodes[code] == type.code && dtype.size() * 8 == bits) return dtype;
  }
  return std::nullopt;
}

inline Device device_of(const DLDevice& device) {
  // A later DLPack has values that this header's enum cannot hold.
  const std::int32_t type = std::bit_cast<std::array<std::int32_t, 2>>(device)[0];
  if (type == kDLCPU) return {};
  if (type == kDLCUDAHost) return {Device::Pinned};
  if (type == kDLCUDA || type == kDLCUDAManaged) {
    if (!std::in_range<std::uint8_t>(device.device_id))
      fail<ValueError>("there is no GPU ", device.device_id);
    return {Device::Cuda, static_cast<std::uint8_t>(device.device_id)};
  }
  fail<ValueError>("the array is neither on the CPU nor on CUDA: its DLPack device type is ", type);
}

inline Array borrow(const DLTensor& tensor, DType dtype, Access access) {
  const Device device = device_of(tensor.device);
  const std::span<const int64_t> shape(tensor.shape, tensor.ndim);
  Strides strides;
  if (!tensor.strides) strides = Array::contiguous_strides({shape.begin(), shape.end()}, dtype);
  for (int axis = strides.size(); axis < tensor.ndim; ++axis) {
    // A lone element's stride may be anything, even a number that would overflow.
    strides.push_back(shape[axis] > 1 ? tensor.strides[axis] * dtype.size() : 0);
  }
  auto* data = static_cast<std::byte*>(tensor.data);
  return {
      data ? data + tensor.byte_offset : nullptr, dtype, shape, strides, access, nullptr, device};
}

}  // namespace slicekit::dlpack

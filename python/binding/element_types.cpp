#include "binding/element_types.hpp"

#include <array>
#include <limits>
#include <map>
#include <vector>
#include "core/dlpack.hpp"

namespace slicekit::python {
namespace {

constexpr std::pair<int, DType::Code> kNumbers[] = {
    {NPY_BOOL, DType::Bool},        {NPY_INT8, DType::Int8},          {NPY_INT16, DType::Int16},
    {NPY_INT32, DType::Int32},      {NPY_INT64, DType::Int64},        {NPY_UINT8, DType::UInt8},
    {NPY_UINT16, DType::UInt16},    {NPY_UINT32, DType::UInt32},      {NPY_UINT64, DType::UInt64},
    {NPY_HALF, DType::Float16},     {NPY_FLOAT, DType::Float32},      {NPY_DOUBLE, DType::Float64},
    {NPY_CFLOAT, DType::Complex64}, {NPY_CDOUBLE, DType::Complex128}, {NPY_LONGLONG, DType::Int64},
    {NPY_ULONGLONG, DType::UInt64}};

constexpr auto kTypeByNumber = [] {
  std::array<DType::Code, NPY_NTYPES_LEGACY> codes{};
  codes.fill(DType::Opaque);
  for (const auto& [number, code] : kNumbers) codes[number] = code;
  return [&]<size_t... kNumber>(std::index_sequence<kNumber...>) {
    return std::array{DType(codes[kNumber])...};
  }(std::make_index_sequence<NPY_NTYPES_LEGACY>());
}();

std::array<PyArray_Descr*, DType::Opaque> descr_by_code;

static_assert(dlpack::kBool == kDLBool && dlpack::kFloat8E4M3FN == kDLFloat8_e4m3fn &&
              dlpack::kFloat8E4M3FNUZ == kDLFloat8_e4m3fnuz &&
              dlpack::kFloat8E5M2 == kDLFloat8_e5m2 &&
              dlpack::kFloat8E5M2FNUZ == kDLFloat8_e5m2fnuz);

/// The types that DLPack and ml_dtypes both have, but the engine only moves.
constexpr std::pair<DLDataTypeCode, const char*> kOtherFloat8s[] = {
    {kDLFloat8_e3m4, "float8_e3m4"},
    {kDLFloat8_e4m3, "float8_e4m3"},
    {kDLFloat8_e4m3b11fnuz, "float8_e4m3b11fnuz"},
    {kDLFloat8_e8m0fnu, "float8_e8m0fnu"}};

/// The types that the engine only moves. Each is known by NumPy's dtype, or else by a name.
class OpaqueTypes {
 public:
  // It is never destroyed, because its references must not be dropped after Python has gone.
  static OpaqueTypes& instance() {
    static auto* const types = new OpaqueTypes;
    return *types;
  }

  DType tagged(nb::handle key, std::uint32_t size) {
    if (PyObject* tag = PyDict_GetItem(tags_.ptr(), key.ptr()))
      return DType::opaque(size, nb::cast<std::uint16_t>(nb::handle(tag)));
    // Printing runs Python code, so it comes before anything that another thread could see.
    const nb::str name = entering_python([key] { return nb::str(key); });
    // The fields of the caller's own dtype can be renamed, which must not rename ours.
    const nb::object kept = PyArray_DescrCheck(key.ptr())
                                ? checked(reinterpret_cast<PyObject*>(PyArray_DescrNew(
                                      reinterpret_cast<PyArray_Descr*>(key.ptr()))))
                                : nb::borrow(key);
    std::vector<nb::object>& keys = keys_by_size_[size];
    if (keys.size() == kLastTag)
      fail<TypeError>(kLastTag, " different dtypes of ", size,
                      " bytes have been used, which is the limit");
    const auto tag = nb::cast<size_t>(tags_.attr("setdefault")(kept, kLastTag - keys.size()));
    if (tag == kLastTag - keys.size()) keys.push_back(kept);
    const DType dtype = DType::opaque(size, tag);
    dtype.set_name(name.c_str());
    return dtype;
  }

  nb::handle key_of(DType dtype) const {
    return keys_by_size_.at(dtype.size()).at(kLastTag - dtype.tag());
  }

 private:
  // Tags count down, because XLA's handlers use the low ones for its own types.
  static constexpr size_t kLastTag = std::numeric_limits<std::uint16_t>::max();

  nb::dict tags_;
  std::map<int64_t, std::vector<nb::object>> keys_by_size_;
};

/// ml_dtypes registers its types under the names that `DType` gives them.
DType::Code extension_code(PyArray_Descr* descr) {
  constexpr std::string_view kModule = "ml_dtypes.";
  const std::string_view name = descr->typeobj->tp_name;
  if (!name.starts_with(kModule)) return DType::Opaque;
  for (int code = DType::BFloat16; code >= DType::Float8E4M3FN; --code) {
    const DType dtype = static_cast<DType::Code>(code);
    if (name.substr(kModule.size()) == dtype.name()) return dtype.code();
  }
  return DType::Opaque;
}

[[gnu::noinline]] DType uncommon_dtype_of(PyArray_Descr* descr) {
  const DType::Code code = PyArray_ISNBO(descr->byteorder) ? extension_code(descr) : DType::Opaque;
  if (code != DType::Opaque) return code;
  const nb::handle object = reinterpret_cast<PyObject*>(descr);
  const npy_intp size = PyDataType_ELSIZE(descr);
  if (PyDataType_REFCHK(descr) || size > std::numeric_limits<std::uint32_t>::max()) {
    fail<TypeError>("arrays of dtype ", nb::str(object).c_str(),
                    " are not supported: their elements refer to objects elsewhere, so they cannot "
                    "be moved as bits");
  }
  if (size == 0 && PyDataType_ISSTRING(descr))
    fail<TypeError>("strings of no length are not supported");
  return OpaqueTypes::instance().tagged(object, size);
}

[[gnu::noinline]] DType uncommon_dtype_of(DLDataType type) {
  for (const auto& [code, name] : kOtherFloat8s) {
    if (type.code == code && type.lanes == 1) return to_dtype(nb::str(name));
  }
  const std::string name = joined(type.code == kDLComplex ? "complex"
                                  : type.code == kDLFloat4_e2m1fn
                                      ? "float"
                                      : joined("DLPack's type ", int{type.code}, " of width "),
                                  int{type.bits}, type.lanes == 1 ? "" : joined("x", type.lanes));
  return OpaqueTypes::instance().tagged(nb::str(name.c_str()), type.bits * type.lanes / 8);
}

/// Null for a number of the engine's, and for a type that NumPy lacks.
PyArray_Descr* opaque_descr_of(DType dtype) {
  if (dtype.code() != DType::Opaque) return nullptr;
  PyObject* key = OpaqueTypes::instance().key_of(dtype).ptr();
  return PyArray_DescrCheck(key) ? reinterpret_cast<PyArray_Descr*>(key) : nullptr;
}

[[gnu::noinline]] PyArray_Descr* uncommon_descr_of(DType dtype) {
  if (PyArray_Descr* descr = opaque_descr_of(dtype)) return descr;
  if (dtype.code() == DType::Opaque) {
    fail<TypeError>("NumPy has no type for ", dtype,
                    ", so it can only be moved between arrays of its own");
  }
  nb::object found = bridge("ndarrays", "dtype_named")(dtype.name().c_str());
  return descr_by_code[dtype.code()] = reinterpret_cast<PyArray_Descr*>(found.release().ptr());
}

}  // namespace

void prepare_element_types() {
  for (const auto& [number, code] : kNumbers) {
    if (descr_by_code[code] == nullptr) descr_by_code[code] = PyArray_DescrFromType(number);
  }
}

DType dtype_of(PyArray_Descr* descr) {
  const auto number = static_cast<unsigned>(descr->type_num);
  const bool is_common = number < kTypeByNumber.size() && kTypeByNumber[number] != DType::Opaque &&
                         PyArray_ISNBO(descr->byteorder);
  return is_common ? kTypeByNumber[number] : uncommon_dtype_of(descr);
}

DType dtype_of(DLDataType type) {
  const std::optional<DType> number = dlpack::number_type_of(type);
  return number ? *number : uncommon_dtype_of(type);
}

DType to_dtype(nb::handle name) {
  return dtype_of(reinterpret_cast<PyArray_Descr*>(bridge("ndarrays", "dtype_named")(name).ptr()));
}

PyArray_Descr* descr_of(DType dtype) {
  PyArray_Descr* descr = dtype.code() == DType::Opaque ? nullptr : descr_by_code[dtype.code()];
  return descr != nullptr ? descr : uncommon_descr_of(dtype);
}

bool has_fields(DType dtype) {
  PyArray_Descr* descr = opaque_descr_of(dtype);
  return descr != nullptr && PyDataType_HASFIELDS(descr);
}

bool only_numpy_can_reduce(DType dtype) {
  PyArray_Descr* descr = opaque_descr_of(dtype);
  return descr != nullptr && (PyDataType_ISNUMBER(descr) || PyDataType_ISDATETIME(descr) ||
                              PyDataType_ISUSERDEF(descr));
}

std::optional<DLDataType> dlpack_type_of(DType dtype) {
  const auto bits = static_cast<std::uint8_t>(dtype.size() * 8);
  if (dtype.code() != DType::Opaque) return DLDataType{dlpack::kCodes[dtype.code()], bits, 1};
  for (const auto& [code, name] : kOtherFloat8s) {
    if (dtype.name() == name) return DLDataType{static_cast<std::uint8_t>(code), bits, 1};
  }
  return std::nullopt;
}

}  // namespace slicekit::python

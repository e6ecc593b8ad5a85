#include <cmath>

#include "framework/io/hdf5/hdf5.hpp"
#include "ops/core/element.hpp"

namespace strew::detail {
namespace {

Handle half_type(std::size_t exponent_bits) {
  const std::size_t mantissa_bits = 15 - exponent_bits;
  Handle type(H5Tcopy(H5T_NATIVE_FLOAT));
  H5Tset_fields(*type, 15, mantissa_bits, exponent_bits, 0, mantissa_bits);
  H5Tset_size(*type, 2);
  H5Tset_ebias(*type, (std::size_t{1} << (exponent_bits - 1)) - 1);
  return type;
}

Handle bool_type() {
  Handle type(H5Tenum_create(H5T_NATIVE_INT8));
  for (const std::int8_t value : {std::int8_t{0}, std::int8_t{1}}) {
    H5Tenum_insert(*type, value == 0 ? "FALSE" : "TRUE", &value);
  }
  return type;
}

Handle complex_type(DType dtype, const std::string& real, const std::string& imag) {
  const auto size = static_cast<std::size_t>(size_of(dtype));
  const Handle part = hdf5_type(part_type(dtype));
  Handle type(H5Tcreate(H5T_COMPOUND, size));
  H5Tinsert(*type, real.c_str(), 0, *part);
  H5Tinsert(*type, imag.c_str(), size / 2, *part);
  return type;
}

ElementType plain(DType dtype) { return {dtype, hdf5_type(dtype)}; }

std::optional<ElementType> integer_element(hid_t stored) {
  const bool is_signed = H5Tget_class(stored) != H5T_BITFIELD && H5Tget_sign(stored) == H5T_SGN_2;
  const std::size_t size = H5Tget_size(stored);
  if (size > 8) return std::nullopt;
  return plain(integer_type(static_cast<int64_t>(size), is_signed));
}

/// HDF5 converts a bit field to no integer, only to a bit field in this machine's byte order.
std::optional<ElementType> bit_field_element(hid_t stored) {
  const auto integer = integer_element(stored);
  if (!integer) return std::nullopt;
  return ElementType{
      integer->dtype, Handle(H5Tget_native_type(stored, H5T_DIR_ASCEND)), {}, false, true};
}

/// The exponents of a binary format's highest and lowest bits, and the bits after its point.
struct FloatRange {
  double highest;
  double lowest;
  double digits;

  explicit FloatRange(hid_t type) {
    std::size_t position = 0;
    std::size_t exponent_bits = 0;
    std::size_t mantissa_bits = 0;
    H5Tget_fields(type, &position, &position, &exponent_bits, &position, &mantissa_bits);
    const auto bias = static_cast<double>(H5Tget_ebias(type));
    digits = static_cast<double>(mantissa_bits);
    highest = std::exp2(static_cast<double>(exponent_bits)) - 2 - bias;
    lowest = 1 - bias - digits;
  }
};

/// The narrowest type, of at least its size, that has every value of the stored one.
ElementType float_element(hid_t stored) {
  const FloatRange needed(stored);
  const auto size = static_cast<int64_t>(H5Tget_size(stored));
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32, DType::float64}) {
    if (size_of(dtype) == 2 ? size != 2 : size > size_of(dtype)) continue;
    const FloatRange has(*hdf5_type(dtype));
    if (needed.highest <= has.highest && needed.lowest >= has.lowest && needed.digits <= has.digits)
      return plain(dtype);
  }
  return {DType::float64, hdf5_type(DType::float64), {}, true};
}

std::optional<ElementType> enum_element(hid_t stored) {
  const bool is_bool = H5Tget_nmembers(stored) == 2 && H5Tget_member_index(stored, "FALSE") >= 0 &&
                       H5Tget_member_index(stored, "TRUE") >= 0;
  return is_bool ? plain(DType::boolean) : integer_element(*Handle(H5Tget_super(stored)));
}

std::optional<DType> complex_of(hid_t part) {
  if (H5Tget_class(part) != H5T_FLOAT) return std::nullopt;
  const ElementType real = float_element(part);
  if (real.may_round) return std::nullopt;
  return real.dtype == DType::float64 ? DType::complex128 : DType::complex64;
}

/// A complex number whose members are r and i (h5py, PyTables) or real and imag (MATLAB).
std::optional<ElementType> compound_element(hid_t stored) {
  if (H5Tget_nmembers(stored) != 2) return std::nullopt;
  const Handle part(H5Tget_member_type(stored, 0));
  const auto dtype = complex_of(*part);
  if (!dtype || H5Tequal(*part, *Handle(H5Tget_member_type(stored, 1))) <= 0) return std::nullopt;
  for (const auto& [real, imag] : {std::pair{"r", "i"}, {"real", "imag"}}) {
    if (H5Tget_member_index(stored, real) >= 0 && H5Tget_member_index(stored, imag) >= 0)
      return ElementType{*dtype, complex_type(*dtype, real, imag)};
  }
  return std::nullopt;
}

#if H5_VERSION_GE(2, 0, 0)
std::optional<ElementType> complex_element(hid_t stored) {
  const auto dtype = complex_of(*Handle(H5Tget_super(stored)));
  if (!dtype) return std::nullopt;
  return ElementType{*dtype, Handle(H5Tcomplex_create(*hdf5_type(part_type(*dtype))))};
}
#endif

}  // namespace

Handle hdf5_type(DType dtype) {
  switch (dtype) {
    case DType::boolean: return bool_type();
    case DType::int8: return Handle(H5Tcopy(H5T_NATIVE_INT8));
    case DType::int16: return Handle(H5Tcopy(H5T_NATIVE_INT16));
    case DType::int32: return Handle(H5Tcopy(H5T_NATIVE_INT32));
    case DType::int64: return Handle(H5Tcopy(H5T_NATIVE_INT64));
    case DType::uint8: return Handle(H5Tcopy(H5T_NATIVE_UINT8));
    case DType::uint16: return Handle(H5Tcopy(H5T_NATIVE_UINT16));
    case DType::uint32: return Handle(H5Tcopy(H5T_NATIVE_UINT32));
    case DType::uint64: return Handle(H5Tcopy(H5T_NATIVE_UINT64));
    case DType::float16: return half_type(5);
    case DType::bfloat16: return half_type(8);
    case DType::float32: return Handle(H5Tcopy(H5T_NATIVE_FLOAT));
    case DType::float64: return Handle(H5Tcopy(H5T_NATIVE_DOUBLE));
    default: return complex_type(dtype, "r", "i");
  }
}

Handle binary128_type() {
  Handle type(H5Tcopy(H5T_NATIVE_DOUBLE));
  H5Tset_size(*type, 16);
  H5Tset_precision(*type, 128);
  H5Tset_fields(*type, 127, 112, 15, 0, 112);
  H5Tset_ebias(*type, 16383);
  return type;
}

std::optional<ElementType> array_of(const std::optional<ElementType>& inner, hid_t stored) {
  if (!inner || inner->may_round) return std::nullopt;
  const auto rank = static_cast<unsigned>(H5Tget_array_ndims(stored));
  Extents extents(rank);
  H5Tget_array_dims2(stored, extents.data());
  Handle in_memory(H5Tarray_create2(*inner->in_memory, rank, extents.data()));
  extents.insert(extents.end(), inner->extents.begin(), inner->extents.end());
  return ElementType{inner->dtype, std::move(in_memory), extents, false, inner->is_bit_field};
}

std::optional<ElementType> element_type(hid_t stored) {
  switch (H5Tget_class(stored)) {
    case H5T_INTEGER: return integer_element(stored);
    case H5T_BITFIELD: return bit_field_element(stored);
    case H5T_FLOAT: return float_element(stored);
    case H5T_ENUM: return enum_element(stored);
    case H5T_COMPOUND: return compound_element(stored);
    case H5T_ARRAY: return array_of(element_type(*Handle(H5Tget_super(stored))), stored);
#if H5_VERSION_GE(2, 0, 0)
    case H5T_COMPLEX: return complex_element(stored);
#endif
    default: return std::nullopt;
  }
}

std::optional<std::string> read_text(hid_t type, const std::function<herr_t(void*)>& read) {
  std::string content;
  if (H5Tis_variable_str(type) > 0) {
    char* characters = nullptr;
    if (read(static_cast<void*>(&characters)) < 0) return std::nullopt;
    if (characters != nullptr) content = characters;
    H5free_memory(characters);
  } else {
    content.resize(H5Tget_size(type));
    if (read(content.data()) < 0) return std::nullopt;
  }
  // C pads a string with zeros, and Fortran with spaces.
  content.resize(std::min(content.find('\0'), content.size()));
  content.resize(content.find_last_not_of(' ') + 1);
  return content;
}

const char* description_of_type(hid_t stored) {
  switch (H5Tget_class(stored)) {
    case H5T_STRING: return "text";
    case H5T_COMPOUND: return "records";
    case H5T_VLEN: return "lists of varying length";
    case H5T_REFERENCE: return "references";
    case H5T_ARRAY: return description_of_type(*Handle(H5Tget_super(stored)));
    case H5T_INTEGER:
    case H5T_FLOAT: return "numbers that are too wide";
    default: return "of a special kind";
  }
}

}  // namespace strew::detail

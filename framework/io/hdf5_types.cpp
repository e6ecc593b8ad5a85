#include "framework/core/element.hpp"
#include "framework/io/hdf5.hpp"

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

std::string member_name(hid_t type, unsigned member) {
  char* const name = H5Tget_member_name(type, member);
  std::string copy = name != nullptr ? name : "";
  H5free_memory(name);
  return copy;
}

std::optional<DType> integer_dtype(hid_t stored) {
  const bool is_signed = H5Tget_sign(stored) == H5T_SGN_2;
  switch (H5Tget_size(stored)) {
    case 1: return is_signed ? DType::int8 : DType::uint8;
    case 2: return is_signed ? DType::int16 : DType::uint16;
    case 4: return is_signed ? DType::int32 : DType::uint32;
    case 8: return is_signed ? DType::int64 : DType::uint64;
    default: return std::nullopt;
  }
}

std::optional<DType> float_dtype(hid_t stored) {
  switch (H5Tget_size(stored)) {
    case 2: return H5Tget_ebias(stored) == 127 ? DType::bfloat16 : DType::float16;
    case 4: return DType::float32;
    case 8: return DType::float64;
    default: return std::nullopt;
  }
}

std::optional<ElementType> complex_element(hid_t stored) {
  if (H5Tget_nmembers(stored) != 2) return std::nullopt;
  const std::string real = member_name(stored, 0);
  const std::string imag = member_name(stored, 1);
  const Handle part(H5Tget_member_type(stored, 0));
  const Handle other(H5Tget_member_type(stored, 1));
  const bool is_named_so = (real == "r" && imag == "i") || (real == "real" && imag == "imag");
  const std::size_t size = H5Tget_size(*part);
  if (!is_named_so || H5Tget_class(*part) != H5T_FLOAT || H5Tequal(*part, *other) <= 0 ||
      (size != 4 && size != 8)) {
    return std::nullopt;
  }
  const DType dtype = size == 4 ? DType::complex64 : DType::complex128;
  return ElementType{dtype, complex_type(dtype, real, imag)};
}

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

std::optional<ElementType> element_type(hid_t stored) {
  std::optional<DType> dtype;
  switch (H5Tget_class(stored)) {
    case H5T_INTEGER: dtype = integer_dtype(stored); break;
    case H5T_FLOAT: dtype = float_dtype(stored); break;
    case H5T_COMPOUND: return complex_element(stored);
    case H5T_ENUM:
      if (H5Tget_nmembers(stored) == 2 && H5Tget_member_index(stored, "FALSE") >= 0 &&
          H5Tget_member_index(stored, "TRUE") >= 0) {
        dtype = DType::boolean;
      }
      break;
    default: break;
  }
  if (!dtype) return std::nullopt;
  return ElementType{*dtype, hdf5_type(*dtype)};
}

}  // namespace strew::detail

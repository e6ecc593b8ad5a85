#include "python/binding/operands.hpp"

#include <bit>
#include <string>
#include <string_view>

#include "strew/error.hpp"

namespace strew::python {
namespace {

using Code = nb::dlpack::dtype_code;

struct Operand {
  nb::handle object;
  const char* name;
};

[[noreturn]] void reject_element_type(const Operand& operand) {
  const nb::str type(nb::getattr(operand.object, "dtype", nb::str("another type")));
  throw TypeError(std::string(operand.name) + " must hold bools, integers, or real or complex " +
                  "floats of at most 64 bits, but holds " + type.c_str());
}

DType element_type(Code code, std::int64_t bytes, const Operand& operand) {
  struct Known {
    Code code;
    std::int64_t bytes;
    DType dtype;
  };
  constexpr Known known[] = {
      {Code::Int, 8, DType::int64},          {Code::Float, 4, DType::float32},
      {Code::Float, 8, DType::float64},      {Code::Int, 4, DType::int32},
      {Code::Bool, 1, DType::boolean},       {Code::Int, 1, DType::int8},
      {Code::Int, 2, DType::int16},          {Code::UInt, 1, DType::uint8},
      {Code::UInt, 2, DType::uint16},        {Code::UInt, 4, DType::uint32},
      {Code::UInt, 8, DType::uint64},        {Code::Float, 2, DType::float16},
      {Code::Bfloat, 2, DType::bfloat16},    {Code::Complex, 8, DType::complex64},
      {Code::Complex, 16, DType::complex128}};
  for (const Known& type : known) {
    if (type.code == code && type.bytes == bytes) return type.dtype;
  }
  reject_element_type(operand);
}

/// `format` is as in Python's module `struct`.
Code kind_of_format(std::string_view format, const Operand& operand) {
  if (format.find_first_of(std::endian::native == std::endian::little ? "@=^<" : "@=^>") == 0)
    format.remove_prefix(1);
  const auto is_one_of = [&](std::string_view letters) {
    return format.size() == 1 && letters.find(format[0]) != std::string_view::npos;
  };
  if (is_one_of("efd")) return Code::Float;
  if (is_one_of("bhilq")) return Code::Int;
  if (is_one_of("BHILQ")) return Code::UInt;
  if (format == "?") return Code::Bool;
  if (format == "Zf" || format == "Zd") return Code::Complex;
  reject_element_type(operand);
}

}  // namespace

Tensor Operands::borrow(nb::handle object, const char* name, bool is_written) {
  return PyCapsule_CheckExact(object.ptr()) ? borrow_capsule(object, name)
                                            : borrow_buffer(object, name, is_written);
}

// nanobind reads buffers too, but takes longer than a small call does, and cannot say why it
// refuses one.
Tensor Operands::borrow_buffer(nb::handle object, const char* name, bool is_written) {
  Buffer& buffer = buffers_.emplace_front();
  if (PyObject_GetBuffer(object.ptr(), &buffer, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();  // NumPy has no buffers of dates, for one
    reject_element_type({object, name});
  }
  const DType dtype =
      element_type(kind_of_format(buffer.format, {object, name}), buffer.itemsize, {object, name});
  if (is_written && buffer.readonly != 0) throw ArgumentError(std::string(name) + " is read-only");
  Shape shape;
  Shape strides;
  for (int dim = 0; dim < buffer.ndim; ++dim) {
    if (buffer.strides[dim] % buffer.itemsize != 0 && buffer.shape[dim] > 1) {
      throw ArgumentError(std::string(name) + " has a stride of " +
                          std::to_string(buffer.strides[dim]) +
                          " bytes, which is no whole number of elements; copy it first");
    }
    shape.push_back(buffer.shape[dim]);
    strides.push_back(buffer.strides[dim] / buffer.itemsize);
  }
  return {buffer.buf, dtype, shape, strides, Memory::host};
}

Tensor Operands::borrow_capsule(nb::handle object, const char* name) {
  const auto& array = capsules_.emplace_front(nb::cast<nb::ndarray<nb::ro>>(object));
  const nb::dlpack::dtype type = array.dtype();
  const DType dtype = element_type(static_cast<Code>(type.code), type.bits / 8, {object, name});
  Shape shape;
  Shape strides;
  for (std::size_t dim = 0; dim < array.ndim(); ++dim) {
    shape.push_back(array.shape_ptr()[dim]);
    strides.push_back(array.stride(dim));
  }
  const int device = array.device_type();
  const bool is_on_gpu = device == nb::device::cuda::value || device == nb::device::rocm::value;
  return {const_cast<void*>(array.data()), dtype, shape, strides,
          is_on_gpu ? Memory::device : Memory::host};
}

}  // namespace strew::python

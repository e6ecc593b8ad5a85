#pragma once

// Making and reading tensors in the backend's memory.

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "ops/core/host_tensor.hpp"
#include "ops/core/names.hpp"
#include "ops/core/runtime.hpp"
#include "ops/core/text.hpp"
#include "strew/strew.hpp"

namespace strew::test {

using namespace detail;
using Values = std::vector<Scalar>;
using Numbers = std::vector<long double>;

/// A tensor with these values, in row-major order of the shape, laid out with these strides.
Tensor make(DType dtype, const Shape& shape, const Shape& strides, const Values& values);
Tensor make(DType dtype, const Shape& shape, const Values& values);
Tensor make(DType dtype, const Values& values);
Tensor filled(DType dtype, const Shape& shape, const Scalar& value);
inline Tensor floats(const Values& values) { return make(DType::float32, values); }
inline Tensor longs(const Values& values) { return make(DType::int64, values); }

Values values_of(const ConstTensor& tensor);
Numbers numbers_of(const ConstTensor& tensor);

long double dot(const ConstTensor& a, const ConstTensor& b);

/// The same values and signs of zero; any NaN equals any NaN.
testing::AssertionResult holds(const ConstTensor& tensor, const Values& expected);

testing::AssertionResult mentions(const std::string& message, const std::string& part);

/// The message of the error that `body` throws.
template <class Thrown = ArgumentError>
std::string message_of(const std::function<void()>& body) {
  try {
    body();
  } catch (const Thrown& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

template <class T>
Tensor upload(Context& context, const std::vector<T>& values, const Shape& shape) {
  Tensor tensor = allocate("test", dtype_of<T>(), shape, Runtime::of(context).site());
  Runtime::of(context).copy(tensor.data(), tensor.memory(), values.data(), Memory::host,
                            std::ssize(values) * bytes_of<T>);
  return tensor;
}

/// In this context's memory, which in a GPU build need not be the GPU's.
inline Tensor filled(Context& context, DType dtype, const Shape& shape, const Scalar& value) {
  Tensor tensor = allocate("test", dtype, shape, Runtime::of(context).site());
  Runtime::of(context).copy_span(tensor, filled(dtype, shape, value));
  return tensor;
}

/// Copies the elements of a row-major tensor to the host.
template <class T>
std::vector<T> download(Context& context, const ConstTensor& tensor) {
  std::vector<T> values(tensor.size());
  Runtime::of(context).copy(values.data(), Memory::host, tensor.data(), tensor.memory(),
                            tensor.size() * bytes_of<T>);
  return values;
}

template <class Enum>
std::vector<Enum> every() {
  std::vector<Enum> values(names_of(Enum{}).size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Enum>(i);
  return values;
}

}  // namespace strew::test

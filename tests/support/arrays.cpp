#include "tests/support/arrays.hpp"

#include <cmath>
#include <numeric>

namespace strew::test {
namespace {

bool same(long double a, long double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

}  // namespace

Tensor make(DType dtype, const Shape& shape, const Shape& strides, const Values& values) {
  const int nowhere = 0;
  const ConstTensor model(&nowhere, dtype, shape, strides, Memory::host);
  const Tensor host = allocate_like("test", model, Memory::host);
  for_each_element(host, [&](int64_t position, int64_t offset) {
    const Scalar& value = values.at(position);
    if (!store_element(dtype, address_at(host, offset), value))
      ADD_FAILURE() << value << " does not fit";
  });
  Context context;
  const ConstTensor placed = Runtime::of(context).in_memory(host, kernel_memory);
  return {const_cast<void*>(placed.data()), dtype, shape, strides, kernel_memory, placed.owner()};
}

Tensor make(DType dtype, const Shape& shape, const Values& values) {
  return make(dtype, shape, row_major_strides(shape), values);
}

Tensor make(DType dtype, const Values& values) { return make(dtype, {std::ssize(values)}, values); }

Tensor filled(DType dtype, const Shape& shape, const Scalar& value) {
  return make(dtype, shape, Values(element_count(shape), value));
}

Values values_of(const ConstTensor& tensor) {
  Context context;
  const ConstTensor host = Runtime::of(context).in_memory(tensor, Memory::host);
  Values values(host.size());
  for_each_element(host, [&](int64_t position, int64_t offset) {
    values[position] = load_element(host.dtype(), address_at(host, offset));
  });
  return values;
}

Numbers numbers_of(const ConstTensor& tensor) {
  Numbers numbers;
  for (const Scalar& value : values_of(tensor)) numbers.push_back(value.real());
  return numbers;
}

long double dot(const ConstTensor& a, const ConstTensor& b) {
  const Numbers left = numbers_of(a);
  return std::inner_product(left.begin(), left.end(), numbers_of(b).begin(), 0.0L);
}

testing::AssertionResult holds(const ConstTensor& tensor, const Values& expected) {
  const Values actual = values_of(tensor);
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure()
           << actual.size() << " elements, expected " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (!same(actual[i].real(), expected[i].real()) ||
        !same(actual[i].imag(), expected[i].imag())) {
      return testing::AssertionFailure()
             << "element " << i << " is " << actual[i] << ", expected " << expected[i];
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult mentions(const std::string& message, const std::string& part) {
  if (message.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << part << "\" in: " << message;
}

}  // namespace strew::test

#include "ops/selection/opaque.hpp"

#include "ops/core/errors.hpp"

namespace strew::detail {

OpaqueWords::OpaqueWords(const ConstTensor& a, const ConstTensor& b) {
  const int64_t low_bits = a.element_bytes() | reinterpret_cast<std::intptr_t>(a.data()) |
                           reinterpret_cast<std::intptr_t>(b.data());
  for (const DType word : {DType::uint16, DType::uint32, DType::uint64, DType::complex128}) {
    if (low_bits % size_of(word) == 0) word_ = word;
  }
  per_element_ = a.element_bytes() / size_of(word_);
}

Shape OpaqueWords::extended(Shape shape, int64_t entry) const {
  if (per_element_ == 1) return shape;
  if (shape.rank() == max_rank)
    reject("a tensor of structs can have at most ", max_rank - 1, " dimensions");
  shape.push_back(entry);
  return shape;
}

}  // namespace strew::detail

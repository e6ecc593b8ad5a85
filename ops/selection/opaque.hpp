#pragma once

// Kernels know only numbers, so they get an opaque element (a struct) as a row of words: one more,
// innermost dimension that no index addresses.

#include "ops/core/layout.hpp"

namespace strew::detail {

/// How the elements of two opaque tensors of one type are cut into words.
class OpaqueWords {
 public:
  /// Takes the widest word that the size and both addresses allow.
  OpaqueWords(const ConstTensor& a, const ConstTensor& b);

  [[nodiscard]] int64_t per_element() const { return per_element_; }

  /// `shape` with `entry` appended for the dimension of words, unless an element is a single word.
  [[nodiscard]] Shape extended(Shape shape, int64_t entry) const;

  template <class AnyTensor>
  [[nodiscard]] AnyTensor of(const AnyTensor& tensor) const {
    Shape strides = tensor.strides();
    for (int dim = 0; dim < strides.rank(); ++dim) strides[dim] *= per_element_;
    return {tensor.data(), word_, extended(tensor.shape(), per_element_), extended(strides, 1),
            tensor.memory()};
  }

 private:
  DType word_ = DType::uint8;
  int64_t per_element_;
};

}  // namespace strew::detail

#pragma once

#include <complex>

#include <type_traits>

#include "strew/detail/standard.hpp"

namespace strew {

/// One number of any element type, held without loss.
class Scalar {
 public:
  Scalar() = default;
  template <class T>
  requires std::is_arithmetic_v<T> Scalar(T value) : real_(static_cast<long double>(value)) {}
  template <class T>
  Scalar(std::complex<T> value) : real_(value.real()), imag_(value.imag()) {}

  [[nodiscard]] long double real() const { return real_; }
  [[nodiscard]] long double imag() const { return imag_; }

 private:
  long double real_ = 0;
  long double imag_ = 0;
};

}  // namespace strew

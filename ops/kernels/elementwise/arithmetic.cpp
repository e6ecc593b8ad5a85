#include "ops/kernels/elementwise/arithmetic.hpp"

#include <cmath>

#include "ops/kernels/elementwise/lines.hpp"
#include "ops/kernels/reducers/widening.hpp"

namespace strew::detail {
namespace {

// Each kind of number has a function that calls apply(f), with f(a, b) the operation. 16-bit types
// compute in float, which has over twice their precision, so the double rounding is harmless.

template <class V, class Apply>
STREW_INLINE void with_operation(RealWidening<V> /*kind*/, Elementwise op, const Apply& apply) {
  using Kind = RealWidening<V>;
  using Wide = typename Kind::Wide;
  const auto rounded = [&](auto exact) STREW_LAMBDA {
    apply([=](V a, V b)
              STREW_LAMBDA { return Kind::narrow(exact(Kind::widen(a), Kind::widen(b))); });
  };
  switch (op) {
    case Elementwise::add: return rounded([](Wide a, Wide b) STREW_LAMBDA { return a + b; });
    case Elementwise::subtract: return rounded([](Wide a, Wide b) STREW_LAMBDA { return a - b; });
    case Elementwise::multiply: return rounded([](Wide a, Wide b) STREW_LAMBDA { return a * b; });
    case Elementwise::divide: return rounded([](Wide a, Wide b) STREW_LAMBDA { return a / b; });
    default: return rounded([](Wide a, Wide /*b*/) STREW_LAMBDA { return std::sqrt(a); });
  }
}

template <class Real, class Apply>
STREW_INLINE void with_operation(ComplexWidening<Real> /*kind*/, Elementwise op,
                                 const Apply& apply) {
  using C = Complex<Real>;
  if (op == Elementwise::multiply)
    return apply([](C a, C b) STREW_LAMBDA { return complex_product<Real>(a, b); });
  if (op == Elementwise::add)
    return apply([](C a, C b) STREW_LAMBDA { return ComplexSum<Real>::combine(a, b); });
  apply([](C a, C b) STREW_LAMBDA { return C{a.real - b.real, a.imag - b.imag}; });
}

template <class U, class Apply>
STREW_INLINE void with_operation(IntegerWidening<U> /*kind*/, Elementwise op, const Apply& apply) {
  if (op == Elementwise::multiply)
    return apply([](U a, U b) STREW_LAMBDA { return IntegerProduct<U>::combine(a, b); });
  if (op == Elementwise::add)
    return apply([](U a, U b) STREW_LAMBDA { return IntegerSum<U>::combine(a, b); });
  apply([](U a, U b) STREW_LAMBDA { return static_cast<U>(a - b); });
}

/// A sum of bools is their OR. Their product is that of integers.
struct BoolSum {
  using Value = std::uint8_t;
};

template <class Apply>
STREW_INLINE void with_operation(BoolSum /*kind*/, Elementwise /*op*/, const Apply& apply) {
  apply([](std::uint8_t a, std::uint8_t b) STREW_LAMBDA { return a != 0 || b != 0; });
}

/// How two values compare. A comparison is the set of these for which it is true.
struct Outcome {
  static constexpr int below = 1;
  static constexpr int same = 2;
  static constexpr int above = 4;
  static constexpr int unordered = 8;

  static constexpr int where_true(Elementwise op) {
    switch (op) {
      case Elementwise::less: return below;
      case Elementwise::less_equal: return below | same;
      case Elementwise::greater: return above;
      case Elementwise::greater_equal: return above | same;
      case Elementwise::equal: return same;
      default: return below | above | unordered;
    }
  }

  template <class T>
  STREW_INLINE static int of(T a, T b) {
    const int ordered =
        int{a < b} * below | int{a == b} * same | int{a > b} * above;  // no branches
    return ordered | int{ordered == 0} * unordered;
  }
  template <class V>
  STREW_INLINE static int of(RealWidening<V> kind, V a, V b) {
    return of(kind.widen(a), kind.widen(b));
  }
  template <class Real>
  STREW_INLINE static int of(ComplexWidening<Real> /*kind*/, Complex<Real> a, Complex<Real> b) {
    return a.real == b.real && a.imag == b.imag ? same : unordered;
  }
  template <class U>
  STREW_INLINE static int of(IntegerWidening<U> kind, U a, U b) {
    return of(static_cast<U>(a ^ kind.sign), static_cast<U>(b ^ kind.sign));
  }
};

template <class Kind>
struct ApplyElementwise {
  using Value = typename Kind::Value;

  Kind kind;
  Elementwise op;
  int true_outcomes;  ///< 0 for arithmetic
  ElementLines lines;
  void* result;
  const Value* input;
  const Value* other;

  STREW_FUNCTION void operator()(Range items) const {
    if (true_outcomes == 0)
      return with_operation(kind, op, [&](auto f) STREW_LAMBDA { apply(items, f); });
    if constexpr (!std::is_same_v<Kind, BoolSum>) {
      apply(items, [widening = kind, wanted = true_outcomes](Value a, Value b)
                       STREW_LAMBDA { return (Outcome::of(widening, a, b) & wanted) != 0; });
    }
  }

  template <class Function>
  STREW_INLINE void apply(Range items, Function f) const {
    const Offsets step = lines.line.step;
    lines.each(items, [&](const Offsets& at, int64_t count) STREW_LAMBDA {
      auto* const to = static_cast<decltype(f(*input, *other))*>(result) + at.dense;
      const Value* const a = input + at.table;
      const Value* const b = other + at.index;
      // Separate loops for unit strides, so that the compiler vectorises them.
      const bool is_packed = !STREW_DEVICE_PASS && step.dense == 1 && step.table == 1;
      if (is_packed && step.index == 1) {
        for (int64_t i = 0; i < count; ++i) to[i] = f(a[i], b[i]);
      } else if (is_packed && step.index == 0) {
        const Value scalar = *b;
        for (int64_t i = 0; i < count; ++i) to[i] = f(a[i], scalar);
      } else {
        for (int64_t i = 0; i < count; ++i)
          to[i * step.dense] = f(a[i * step.table], b[i * step.index]);
      }
    });
  }
};

}  // namespace

void apply_elementwise(const Runtime& runtime, Elementwise op, const Tensor& result,
                       const ConstTensor& input, const ConstTensor& other) {
  if (result.size() == 0) return;
  const ElementLines lines(result.shape(), result.strides(), input.strides(), other.strides());
  const auto start = [&](auto kind) {
    using Value = typename decltype(kind)::Value;
    launch_items(
        runtime, "strew::elementwise", lines.size(),
        ApplyElementwise<decltype(kind)>{
            kind, op, is_comparison(op) ? Outcome::where_true(op) : 0, lines, result.data(),
            static_cast<const Value*>(input.data()), static_cast<const Value*>(other.data())});
  };
  const DType dtype = input.dtype();
  if (dtype == DType::boolean && op == Elementwise::add) return start(BoolSum{});
  if (dtype == DType::complex64) return start(ComplexWidening<float>{});
  if (dtype == DType::complex128) return start(ComplexWidening<double>{});
  if (is_real_float(dtype)) return with_real_widening(dtype, start);
  with_integer_widening(dtype, start);
}

}  // namespace strew::detail

#pragma once

#include <concepts>
#include <cstdint>
#include <optional>

#include "strew/scalar.hpp"
#include "strew/tensor.hpp"

namespace strew {

/// How an index i into an extent n is treated.
/// - strict: valid if 0 <= i < n; else IndexError.
/// - error: valid if -n <= i < n, where a negative one counts from the end; else IndexError.
/// - clamp: limited to the range from 0 to n - 1.
/// - wrap: taken modulo n.
/// - skip: outside 0 to n - 1 it is padding, so a gather gives `fill` and a scatter ignores it.
/// The default is `error` for `index`, `take`, `gather_nd` and their scatters, as in NumPy and
/// ONNX, and `strict` for the others, as in PyTorch. Calls on a plan use the plan's mode.
enum class Bounds : std::uint8_t { error, clamp, wrap, skip, strict };
/// How a scatter combines the values that go to one element. With `assign`, the last one wins.
enum class Reduce : std::uint8_t { assign, sum, mean, prod, amin, amax };
/// The order in which those values are combined. `fixed` gives the same bits on every backend and
/// thread count; `any` gives that up and may be faster; `exact` rounds the true sum once, so its
/// bits do not depend on the order of the values either. See docs/reproducibility.md.
enum class Order : std::uint8_t { fixed, any, exact };

/// The algorithm that runs a call. In fixed or exact order it never changes the result. Forcing
/// one that cannot run the call throws ArgumentError. See docs/internals.md.
enum class Strategy : std::uint8_t {
  automatic,
  scalar,
  narrow,
  wide,
  strided,
  team,
  streamed,
  binned,
  direct,
  atomic,
  chunked,
};

/// Which of a plan's member functions will be called; the others throw ArgumentError. A plan that
/// is made for `gather` saves the time and memory of grouping. One for `reduce` saves something
/// only if it is distributed.
enum class PlanUse : std::uint8_t {
  all,
  gather,  ///< only `gather`
  reduce,  ///< only `reduce` and the gradients of `gather`, which are scatters too
};

/// The argmin or argmax output of Reduce::amin and Reduce::amax: an int64 tensor of the
/// destination's shape. Each element gets the position of the contribution that won, or -1 if the
/// old value won or there was no contribution.
///
/// The winner is the first item that equals the result, where NaN equals NaN and -0 equals +0. With
/// `include_self` the old value comes first, so it wins ties. A position is the coordinate along
/// `dim` for `scatter`, and the row of `src` for `segment_reduce`. For the others it is the
/// row-major place in the index: in the broadcast `indices` of `index_put`, and among the tuples of
/// `scatter_nd`.
///
/// Unlike a Tensor it keeps no owner alive, so that options can be constexpr.
class Winners {
 public:
  Winners() = default;
  template <std::convertible_to<Tensor> Positions>
  Winners(const Positions& positions) {
    const Tensor& tensor = positions;
    place_ =
        Place{tensor.data(), tensor.shape(), tensor.strides(), tensor.dtype(), tensor.memory()};
  }

  [[nodiscard]] std::optional<Tensor> tensor() const {
    if (!place_) return std::nullopt;
    return Tensor(place_->data, place_->dtype, place_->shape, place_->strides, place_->memory);
  }

 private:
  struct Place {
    void* data;
    Shape shape;
    Shape strides;
    DType dtype;
    Memory memory;
  };
  std::optional<Place> place_;
};

// Designated initialisers must follow the order of these fields, so new fields go at the end.

/// The options of the gathers and their gradients.
struct GatherOptions {
  std::optional<Bounds> bounds{};  ///< unset means the operator's default
  Scalar fill{};                   ///< the result for an index that Bounds::skip skips
  Order order = Order::fixed;      ///< matters only for the gradient
  Strategy strategy = Strategy::automatic;
};

/// The options of the scatters and their gradients.
struct ScatterOptions {
  std::optional<Reduce> reduce{};  ///< unset means the operator's default
  bool include_self = true;        ///< whether an element's old ("own") value joins the reduction
  std::optional<Bounds> bounds{};
  Order order = Order::fixed;
  Strategy strategy = Strategy::automatic;
  Winners winners{};
};

/// The options of `segment_reduce`, `embedding_bag` and `gather_scatter`, and their gradients.
struct FusedOptions {
  std::optional<ConstTensor> weights{};  ///< a factor for each row, in the index's shape
  Reduce reduce = Reduce::sum;
  bool include_self = true;  ///< as in ScatterOptions; affects only `gather_scatter`
  std::optional<Bounds> bounds{};
  Order order = Order::fixed;
  Strategy strategy = Strategy::automatic;
  Winners winners{};
};

/// The options of `total` and `dot`.
struct TotalOptions {
  Order order = Order::fixed;
};

struct BucketizeOptions {
  bool right = false;  ///< whether a value that equals a boundary goes into the bucket above it
};

/// The options of an Accumulator or a ScatterView.
struct AccumulatorOptions {
  /// In a GPU build, raising this widens the range of magnitudes that an element's sum can hold.
  /// Every 32 above the default cost 8 bytes per element, and 2100 covers all values, at about 600
  /// bytes for doubles and 150 for floats. Raise it only if `contribute` asks for that.
  int range_bits = 96;
  /// If not zero, this is rounded down to a power of two, and each item is rounded to the nearest
  /// multiple of that. Sums are then faster on a CPU, and still bitwise reproducible.
  double resolution = 0;
};

}  // namespace strew

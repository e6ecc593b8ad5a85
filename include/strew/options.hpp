#pragma once

#include <concepts>
#include <cstdint>
#include <optional>

#include "strew/scalar.hpp"
#include "strew/tensor.hpp"

namespace strew {

enum class Bounds : std::uint8_t { error, clamp, wrap, skip };
enum class Reduce : std::uint8_t { assign, sum, mean, prod, amin, amax };
enum class Order : std::uint8_t { fixed, any };

/// How a call is executed. In fixed order it never changes the result. See docs/strategies.md.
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

/// The calls that a plan is made for. One that is made for fewer may take less time and memory.
enum class PlanUse : std::uint8_t {
  all,
  gather,  ///< only `gather`
  reduce,  ///< only `reduce` and the gradients of `gather`, which are sums into the table too
};

/// An int64 tensor of the destination's shape, in which `amin` and `amax` report the position of
/// each winner. It does not own its memory, so that options can be constexpr.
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

// Callers name these fields in this order, so new ones go at the end.

struct GatherOptions {
  Bounds bounds = Bounds::error;
  Scalar fill{};  ///< what a skipped index gathers
  Order order = Order::fixed;
  Strategy strategy = Strategy::automatic;
};

struct ScatterOptions {
  std::optional<Reduce> reduce{};  ///< unset means the operator's default
  bool include_self = true;
  Bounds bounds = Bounds::error;
  Order order = Order::fixed;
  Strategy strategy = Strategy::automatic;
  Winners winners{};
};

struct FusedOptions {
  std::optional<ConstTensor> weights{};  ///< one for each index
  Reduce reduce = Reduce::sum;
  bool include_self = true;  ///< only `gather_scatter` has own values
  Bounds bounds = Bounds::error;
  Order order = Order::fixed;
  Strategy strategy = Strategy::automatic;
  Winners winners{};
};

}  // namespace strew

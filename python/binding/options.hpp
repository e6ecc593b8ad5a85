#pragma once

#include <nanobind/nanobind.h>
#include <cstdint>
#include <optional>

#include "strew/options.hpp"

namespace strew::python {

namespace nb = nanobind;

/// How index operands pick elements. A gather and its mirror share a family, named for the gather.
enum class Family : std::uint8_t {
  gather,
  index_select,
  index,
  take,
  gather_nd,
  masked_select,
  segment_reduce,
  embedding_bag,
  gather_scatter,
};

constexpr bool is_fused(Family family) { return family >= Family::segment_reduce; }

/// The fields of strew._options.Options, in its order.
struct Options {
  explicit Options(const nb::tuple& fields);

  [[nodiscard]] GatherOptions for_gather() const { return {bounds, fill, order, strategy}; }
  [[nodiscard]] ScatterOptions for_scatter() const {
    return {reduce, include_self, bounds, order, strategy, winners};
  }
  [[nodiscard]] FusedOptions for_fused() const {
    return {weights, reduce, include_self, bounds, order, strategy, winners};
  }

  Family family;
  int dim;  ///< `batch_dims`, for Family::gather_nd
  Reduce reduce;
  bool include_self;
  std::optional<Bounds> bounds;
  Scalar fill;
  Order order;
  Strategy strategy;

  // These two are operands in Python.
  std::optional<ConstTensor> weights{};
  Winners winners{};
};

Order order_named(nb::handle name);
PlanUse use_named(nb::handle name);

}  // namespace strew::python

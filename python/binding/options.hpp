#pragma once

#include <nanobind/nanobind.h>
#include <cstdint>
#include <optional>

#include "strew/selector.hpp"

namespace strew::python {

namespace nb = nanobind;

/// The fields of strew._options.Options, in its order.
struct Options {
  explicit Options(const nb::tuple& fields);

  [[nodiscard]] GatherOptions for_gather() const { return {bounds, fill, order, strategy}; }
  [[nodiscard]] ScatterOptions for_scatter() const {
    return {reduce, include_self, bounds, order, strategy, winners};
  }

  Family family;
  int dim;  ///< `batch_dims`, for Family::gather_nd
  Reduce reduce;
  bool include_self;
  std::optional<Bounds> bounds;
  Scalar fill;
  Order order;
  Strategy strategy;
  Winners winners{};  ///< an operand in Python
};

Order order_named(nb::handle name);
PlanUse use_named(nb::handle name);

}  // namespace strew::python

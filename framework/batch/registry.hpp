#pragma once

// What the runner knows of operators. The command hands it the list.

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "strew/operators.hpp"

namespace strew::detail {

/// The keys of a step that are no operands.
struct StepOptions {
  int dim = 0;
  std::optional<Reduce> reduce;
  bool include_self = true;
  Bounds bounds = Bounds::error;
  Scalar fill;
  Order order = Order::fixed;
  Strategy strategy = Strategy::automatic;
};

/// A step's operands, in the memory of the backend.
struct Arguments {
  StepOptions options;
  std::map<std::string, ConstTensor> values{};
  Indices indices{};  ///< `indices`, or `index` as its only entry
};

/// A step with its results allocated, so that `run` is the operator's call and nothing else.
struct Prepared {
  std::vector<Tensor> results;
  std::function<void()> run;
  std::function<void()> reset = [] {};  ///< comes before every `run`, untimed
};

struct Operator {
  using Prepare = std::function<Prepared(Context&, const Arguments&)>;

  std::string_view name;
  std::vector<std::string_view> operands;  ///< all required; `input` comes first
  std::vector<std::string_view> options;   ///< beyond those of every step
  Prepare forward;
  Prepare backward{};
  std::vector<std::string_view> gradients{};  ///< the operands that `backward` has results for
};

using Registry = std::vector<Operator>;

}  // namespace strew::detail

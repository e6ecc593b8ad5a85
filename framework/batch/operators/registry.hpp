#pragma once

// What the runner knows of an operator. operator_table.cpp lists those of strew itself.

#include <any>
#include <array>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "strew/batch.hpp"

namespace strew::detail {

class Ranks;

/// The keys that a step of any operator may have.
inline constexpr std::array<std::string_view, 11> common_step_keys{
    "name",   "op",       "grad",   "expect", "tolerance", "order",
    "bounds", "strategy", "repeat", "plan",   "save"};

/// The keys of a step other than its operands.
struct StepOptions {
  int dim = 0;
  int batch_dims = 0;
  std::optional<Reduce> reduce{};
  bool include_self = true;
  Bounds bounds = Bounds::error;
  Scalar fill{};
  Order order = Order::fixed;
  Strategy strategy = Strategy::automatic;
  bool plan = false;
  bool sparse = false;   ///< the results are the touched rows and their sums
  bool winners = false;  ///< the step has a second result, its winners
  std::map<std::string, batch::OptionValue> own{};  ///< those of a registered operator
};

/// A step's operands, in the memory of the backend.
struct Arguments {
  StepOptions options;
  std::map<std::string, ConstTensor> values{};
  Indices indices{};  ///< the entries of `indices`, or the index operands in their order
  std::shared_ptr<Ranks> ranks{};  ///< the ranks that run a split step
  std::any* kept_plan = nullptr;   ///< if set, caches the plan between the iterations of a loop
};

/// A step with its results allocated, so that `run` is the operator's call and nothing else.
struct Prepared {
  std::vector<Tensor> results;
  std::function<void()> run{};
  std::function<void()> reset = [] {};  ///< called before every `run`, and not timed
  bool is_planned = false;
  std::function<void(std::vector<Tensor>&)> finish{};  ///< trims the results after the last run
};

struct Operator {
  using Prepare = std::function<Prepared(Context&, const Arguments&)>;

  std::string_view name;
  std::vector<std::string_view> operands;  ///< all required; the first gives the element type
  std::vector<std::string_view> options;   ///< keys besides the common ones; includes `weights`
  Prepare prepare;  ///< of the operator or, for a step with `grad`, of its gradients
  std::vector<std::string_view> gradients{};  ///< the operands that get a gradient, if present
  Reduce default_reduce = Reduce::assign;
  std::optional<Bounds> default_bounds{};  ///< none if it has no index
  Prepare split{};  ///< the MPI form of `prepare`, on this rank's rows of each operand
  std::shared_ptr<const batch::Operator> registered{};  ///< if it came through strew/batch.hpp
};

using Registry = std::vector<Operator>;

}  // namespace strew::detail

#include "framework/batch/step/out_of_core.hpp"

#include <algorithm>

#include "strew/piecewise.hpp"

namespace strew::detail {
namespace {

/// Small enough that a block is still in cache when it is used.
constexpr double usual_block_bytes = 1 << 20;

// A table that fits in memory is read in part only if it exceeds both sizes. Reading
// `table_bytes_per_index` takes about as long as sorting and renumbering one index.
constexpr double least_picked_table_bytes = 1 << 20;
constexpr double table_bytes_per_index = 256;

std::optional<PickedAxis> picked_axis(const Step& step, const Arguments& a) {
  const std::string_view op = step.op->name;
  if (op == "index_select" || op == "gather") {
    const int rank = a.values.at("input").rank();
    return PickedAxis{"input", a.options.dim + (a.options.dim < 0 ? rank : 0)};
  }
  if (op == "take") return PickedAxis{"input"};
  if (op == "embedding_bag") return PickedAxis{"input", 0, 1};
  if (op == "gather_scatter") return PickedAxis{"src", 0, 1};
  if (op == "gather_nd" && element_count(a.indices.front()->values().shape()) > 0)
    return PickedAxis{"input", a.options.batch_dims};
  for (std::size_t entry = 0; op == "index" && entry < a.indices.size(); ++entry) {
    if (!a.indices[entry]) continue;
    const ConstTensor& index = a.indices[entry]->values();
    if (index.dtype() == DType::boolean && index.rank() != 1) break;
    return PickedAxis{"input", static_cast<int>(entry), entry};
  }
  return std::nullopt;
}

bool is_in_files(const Operand& operand) {
  return !std::holds_alternative<Literal>(operand.source) &&
         operand.sources<ResultSource>().empty();
}

std::optional<OutOfCore> picking(const Step& step, const DryRun& dry, const TensorStore& store,
                                 bool is_forced) {
  auto axis = picked_axis(step, dry.arguments);
  if (!axis) return std::nullopt;
  const Operand& operand = step.values.at(axis->table);
  const ConstTensor& table = dry.arguments.values.at(axis->table);
  const auto datasets = operand.sources<DatasetSource>();
  if (!is_in_files(operand) || datasets.empty() || store.datasets.contains(datasets.front()) ||
      table.rank() == 0 || table.size() == 0 || without_broadcast(table).size() < table.size()) {
    return std::nullopt;
  }
  const double bytes = dry.operand_bytes.at(axis->table);
  const auto indices = static_cast<double>(dry.arguments.indices[axis->entry]->values().size());
  if (!is_forced && bytes < std::max(least_picked_table_bytes, table_bytes_per_index * indices))
    return std::nullopt;
  axis->most_bytes = bytes * std::min(indices / static_cast<double>(table.shape()[axis->dim]), 1.0);
  return OutOfCore{{axis->table}, axis, 0, dry.operands - bytes + dry.known_result_bytes()};
}

std::optional<OutOfCore> streaming(const Step& step, const DryRun& dry) {
  const StepOptions& options = step.options;
  const ConstTensor& table = dry.results.front().whole;
  const bool has_index = step.op->name == "index_reduce";
  if (!(has_index || step.op->name == "segment_reduce") || options.winners ||
      options.strategy != Strategy::automatic || table.rank() == 0 ||
      (options.dim != 0 && options.dim != -table.rank())) {
    return std::nullopt;
  }
  const ConstTensor& src = dry.arguments.values.at("src");
  const ConstTensor& list = has_index ? dry.arguments.indices.front()->values() : src;
  if (list.rank() == 0 || list.size() == 0) return std::nullopt;
  OutOfCore plan{{}, {}, 0, dry.operands + dry.result_bytes};
  if (src.rank() > 0 && is_in_files(step.values.at("src"))) plan.left_in_files.insert("src");
  if (has_index && is_in_files(*step.indices.front().operand)) plan.left_in_files.insert("index");
  for (const std::string& key : plan.left_in_files) plan.bytes -= dry.operand_bytes.at(key);
  plan.bytes += PiecewiseReduction::bytes_needed(table, piecewise_options(step, options),
                                                 has_index ? list.size() : list.shape()[0]);
  return plan;
}

}  // namespace

std::optional<OutOfCore> choose_out_of_core(const Step& step, const DryRun& dry,
                                            const TensorStore& store, double budget,
                                            bool is_repeated) {
  if (step.is_backward() || step.op->registered || dry.follows_a_guess) return std::nullopt;
  // A step that is benchmarked loads its operands whole, unless they certainly do not fit.
  const bool is_measured = is_repeated || step.repeat || step.options.plan ||
                           step.options.strategy != Strategy::automatic;
  const double least = dry.operands + dry.known_result_bytes();
  const double most = least + (is_measured ? 0 : dry.scratch);
  if (most <= budget && is_measured) return std::nullopt;
  auto plan = picking(step, dry, store, most > budget);
  if (!plan && most > budget) plan = streaming(step, dry);
  if (!plan || plan->bytes >= most || (plan->bytes > budget && least <= budget))
    return std::nullopt;
  // Source and index each have one block in use and one being read, plus converted copies.
  const double spare = std::clamp(budget - plan->bytes, 8.0, 0x1p60);
  plan->block_bytes = static_cast<int64_t>(std::min(spare / 8, usual_block_bytes));
  plan->most_block_bytes = static_cast<int64_t>(spare / 4);
  return plan;
}

}  // namespace strew::detail

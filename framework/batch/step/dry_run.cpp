#include "framework/batch/step/dry_run.hpp"

#include <set>

#include "framework/batch/step/arguments.hpp"
#include "framework/batch/step/loop.hpp"
#include "ops/core/names.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

/// The most scratch bytes that the kernels use per index, apart from a copy of the destination.
constexpr double scratch_per_index = 24;

void lay_out_operands(const Step& step, const TensorStore& store, DryRun& dry) {
  std::set<DatasetSource> loaded;
  dry.arguments = collect_arguments(step, [&](const OperandRequest& request) -> ConstTensor {
    const auto [tensor, bytes] = operand_layout(request.operand, store, request.literal_type);
    const auto* const dataset = std::get_if<DatasetSource>(&request.operand.source);
    const bool is_view_of_loaded = dataset != nullptr && loaded.contains(*dataset) &&
                                   !request.operand.is_converted() &&
                                   request.operand.decoding == Decoding::usual;
    dry.operands += dry.operand_bytes[request.key] = is_view_of_loaded ? 0 : bytes;
    if (request.operand.is_plain_dataset()) loaded.insert(*dataset);
    if (request.is_index || request.key == "mask")
      dry.scratch += scratch_per_index * static_cast<double>(without_broadcast(tensor).size());
    if (!request.is_index || !is_real_float(tensor.dtype())) return tensor;
    return meta_tensor(DType::int64, tensor.shape(), tensor.strides());
  });
  dry.arguments.options.plan = false;
}

bool reads_any(const Step& step, const TensorStore& store, bool ShardedTensor::*flag) {
  const auto sources = step.sources<ResultSource>();
  return std::any_of(sources.begin(), sources.end(), [&](const ResultSource& source) {
    return store.results.at(source.name).*flag;
  });
}

/// A mismatch of types is an error even where shapes had to be guessed.
void require_one_type(const Step& step, const Arguments& arguments) {
  const auto first = arguments.values.find(std::string(step.op->operands.front()));
  for (const auto& [key, operand] : arguments.values) {
    if (key == "mask" || operand.dtype() == first->second.dtype()) continue;
    throw ArgumentError(text(step.op->name, ": ", key, " is ", name_of(operand.dtype()), ", but ",
                             first->first, " is ", name_of(first->second.dtype())));
  }
}

}  // namespace

DryRun dry_operands(const Step& step, const TensorStore& store) {
  DryRun dry;
  dry.follows_a_guess = reads_any(step, store, &ShardedTensor::is_guess);
  dry.assumed_max_count = dry.follows_a_guess;
  try {
    lay_out_operands(step, store, dry);
  } catch (const ArgumentError&) {
    if (!dry.follows_a_guess) throw;
  }
  return dry;
}

DryRun dry_run(const Step& step, const TensorStore& store) {
  if (step.times) return dry_run_loop(step, store);
  Context context = Runtime::dry_context();
  DryRun dry = dry_operands(step, store);
  const bool follows_a_guess = dry.follows_a_guess;
  const bool has_operands = !dry.arguments.values.empty();
  bool is_type_a_guess = !has_operands || reads_any(step, store, &ShardedTensor::is_type_a_guess);
  std::vector<Tensor> results;
  try {
    if (has_operands) {
      const Prepared prepared = step.op->prepare(context, dry.arguments);
      results = prepared.results;
      prepared.run();
    }
  } catch (const ArgumentError&) {
    if (!follows_a_guess && !Runtime::of(context).assumed_max_count) throw;
    is_type_a_guess |= step.op->registered != nullptr;
    if (!is_type_a_guess) require_one_type(step, dry.arguments);
  }
  dry.assumed_max_count |= Runtime::of(context).assumed_max_count;
  // A scatter or a dense gradient has the shape of its input, whatever a mask selects.
  const bool has_shape_of_input =
      !step.op->registered &&
      (step.values.contains("src") || (step.is_backward() && !step.options.sparse));
  const bool is_guess = follows_a_guess || (dry.assumed_max_count && !has_shape_of_input);
  const auto input = dry.arguments.values.find("input");
  for (std::size_t i = 0; i < step.results.size(); ++i) {
    const ConstTensor result = i < results.size()                    ? results[i]
                               : input != dry.arguments.values.end() ? input->second
                                                                     : ConstTensor{};
    dry.result_bytes += bytes_spanned(result);
    dry.results.push_back({.whole = meta_tensor(result.dtype(), result.shape()),
                           .is_guess = is_guess,
                           .is_type_a_guess = is_type_a_guess});
  }
  if (step.is_backward() || step.values.contains("src")) dry.scratch += dry.result_bytes;
  return dry;
}

std::string shapes_text(const ConstTensor& read, const Shape& result) {
  return text(name_of(read.dtype()), ' ', read.shape(), " -> ", result);
}

std::string DryRun::shapes(const Shape& result) const {
  for (const char* const key : {"grad", "src", "input"}) {
    if (const auto read = arguments.values.find(key); read != arguments.values.end())
      return shapes_text(read->second, result);
  }
  return text("-> ", result);
}

std::string DryRun::why_not_split(const Step& step) const {
  if (!step.op->split) return text(step.op->name, " is not split");
  const StepOptions& options = step.options;
  const int rank = arguments.values.at("input").rank();
  if (rank == 0 || arguments.indices.front()->values().rank() == 0) return "a scalar has no rows";
  if (options.dim != 0 && options.dim != -rank) return "dim is not 0";
  if (options.winners) return "it has winners";
  if (options.strategy != Strategy::automatic) return "a strategy is forced";
  if (!step.is_backward()) return "";
  if (options.sparse) return "its gradient is sparse";
  if (options.reduce.value_or(Reduce::sum) != Reduce::sum) return "its gradient is not of a sum";
  const auto src = arguments.values.find("src");
  return src != arguments.values.end() && src->second.rank() == 0 ? "src is a scalar" : "";
}

}  // namespace strew::detail

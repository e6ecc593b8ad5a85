#include "framework/batch/step_runner.hpp"

#include "framework/batch/timing.hpp"
#include "framework/core/host_tensor.hpp"
#include "framework/core/names.hpp"
#include "framework/core/runtime.hpp"
#include "framework/core/text.hpp"
#include "framework/policy/chooser.hpp"
#include "framework/policy/tuning.hpp"

namespace strew::detail {
namespace {

/// Runs `load`, and names the operand in any complaint about its values or shape.
template <class Load>
ConstTensor named(std::string_view key, const Load& load) {
  try {
    return load();
  } catch (const ArgumentError& error) {
    throw ArgumentError(text(key, ": ", error.what()));
  }
}

/// In the kernels' memory.
ConstTensor load_operand(const Runtime& runtime, const Operand& operand, Held& held,
                         std::optional<DType> literal_type = std::nullopt) {
  ConstTensor tensor =
      runtime.in_memory(evaluate(runtime, operand, held, literal_type), kernel_memory);
  const auto* const dataset = std::get_if<DatasetSource>(&operand.source);
  if (dataset != nullptr && operand.adjustments.empty()) held.datasets[*dataset] = tensor;
  return tensor;
}

Arguments load_arguments(const Runtime& runtime, const Step& step, Held& held) {
  Arguments arguments{step.options};
  const auto load_values = [&](const std::string& key, std::optional<DType> literal_type) {
    const auto load = [&] {
      return load_operand(runtime, step.values.at(key), held, literal_type);
    };
    return arguments.values[key] = named(key, load);
  };
  const std::string typed_by(step.op->operands.front());
  const DType dtype = load_values(typed_by, std::nullopt).dtype();
  for (const auto& entry : step.values) {
    if (entry.first == "mask") {
      // The literal [] has no type of its own.
      if (load_values("mask", std::nullopt).size() == 0) load_values("mask", DType::boolean);
    } else if (entry.first != typed_by) {
      load_values(entry.first, dtype);
    }
  }
  for (const IndexOperand& index : step.indices) {
    auto& entry = arguments.indices.emplace_back();
    if (!index.operand) continue;
    const ConstTensor whole = named(index.key, [&] {
      const ConstTensor values = load_operand(runtime, *index.operand, held);
      return is_real_float(values.dtype())
                 ? converted(runtime.in_memory(values, Memory::host), DType::int64)
                 : values;
    });
    entry = Index(runtime.in_memory(whole, kernel_memory), index.operand->index_base);
  }
  return arguments;
}

/// From what is read to what is written.
std::string shapes_of(const Arguments& arguments, const Tensor& result) {
  const auto& values = arguments.values;
  const char* const read = values.contains("grad")  ? "grad"
                           : values.contains("src") ? "src"
                                                    : "input";
  return text(name_of(values.at(read).dtype()), ' ', values.at(read).shape(), " -> ",
              result.shape());
}

}  // namespace

double median_time(const Context& context, const Prepared& prepared,
                   std::optional<int64_t> repeat) {
  const double first = time_once(context, prepared);
  if (!repeat) return first;
  std::vector<double> times(static_cast<std::size_t>(*repeat));
  for (double& time : times) time = time_once(context, prepared);
  return median(times);
}

void run_step(Context& context, const Step& step, const Measure& measure, Held& held,
              StepReport& report) {
  const Runtime& runtime = Runtime::of(context);
  const Arguments arguments = load_arguments(runtime, step, held);
  const Prepared prepared =
      (step.is_backward() ? step.op->backward : step.op->forward)(context, arguments);
  Tuning* const tuning = runtime.device.tuning;
  if (tuning != nullptr) tuning->uses = 0;
  report.seconds = measure(step, prepared);
  report.shapes = shapes_of(arguments, prepared.results.front());
  report.bytes_moved = runtime.decision.bytes_moved;
  report.strategy = runtime.decision.strategy;
  report.policy = runtime.decision.policy;
  report.reason = runtime.decision.reason;
  if (tuning != nullptr && tuning->uses > 0 && report.reason != tuned_reason)
    report.reason += "; tuned launches";
  if (prepared.is_planned) report.reason += "; planned";
  for (std::size_t i = 0; i < step.results.size(); ++i) {
    held.results[step.results[i]] = prepared.results[i];
  }
}

void check_expect(const Runtime& runtime, const Step& step, const Held& held, StepReport& report) {
  report.has_expect = !step.expect.empty();
  for (const auto& entry : step.expect) {
    const ConstTensor expected =
        named("expect", [&] { return evaluate(runtime, entry.second, held); });
    if (const auto found = difference(runtime.in_memory(held.results.at(entry.first), Memory::host),
                                      runtime.in_memory(expected, Memory::host), step.tolerance)) {
      report.status = Status::mismatch;
      report.exit_code = ExitCode::mismatch;
      report.error += text(report.error.empty() ? "" : "; ",
                           step.is_backward() ? entry.first + ": " : "", *found);
    }
  }
}

}  // namespace strew::detail

#include "framework/batch/operators/registered.hpp"

#include <set>

#include "framework/batch/operators/step_helpers.hpp"
#include "ops/core/copy.hpp"
#include "ops/core/layout.hpp"
#include "ops/core/names.hpp"
#include "ops/core/runtime.hpp"

namespace strew::detail {

/// The state behind a batch::Step.
struct RegisteredCall {
  RegisteredCall(Context& on, const Arguments& given) : context(on), arguments(given) {}

  Context& context;
  const Arguments& arguments;
  batch::Step step{*this};
  batch::Kernel kernel{};
  std::vector<Tensor> results{};
  std::vector<std::size_t> shortened{};  ///< positions in `results`
  std::optional<int64_t> kept_rows{};
  bool has_run = false;
};

namespace {

/// Like strew's own operators, it starts every error message with its name.
template <class Body>
auto naming(const batch::Operator& op, const Body& body) {
  const auto named = [&](std::string_view message) {
    return text(message.starts_with(op.name + ": ") ? "" : op.name + ": ", message);
  };
  return with_reworded_errors(named, body);
}

void shorten_results(const RegisteredCall& call, std::vector<Tensor>& results) {
  for (const std::size_t i : call.shortened) {
    Shape shape = results[i].shape();
    shape[0] = call.kept_rows.value_or(shape[0]);
    results[i] = restrided(results[i], shape, results[i].strides());
  }
}

Prepared prepare_registered(const batch::Operator& op, Context& context, const Arguments& a) {
  const auto call = std::make_shared<RegisteredCall>(context, a);
  naming(op, [&] {
    if (const Strategy forced = a.options.strategy; forced > Strategy::scalar)
      reject("strategy ", name_of(forced), " is not legal here: there is only scalar");
    call->kernel = op.prepare(call->step);
    if (const auto declared = max(std::ssize(op.results), 1); std::ssize(call->results) != declared)
      reject("it asked for ", call->results.size(), " results, but has ", declared);
    if (!call->kernel) reject("it returned no kernel");
  });
  Prepared prepared{call->results};
  prepared.run = [call, &op] {
    Runtime& runtime = Runtime::of(call->context);
    if (runtime.is_dry()) return;
    runtime.decision = {name_of(Strategy::scalar), "its own kernel", "the program registered it"};
    call->has_run = true;
    naming(op, [&] { call->kernel(call->context); });
  };
  prepared.reset = [call] {
    for (std::size_t i = 0; call->has_run && i < call->results.size(); ++i)
      fill_with_zeros(Runtime::of(call->context), call->results[i]);
  };
  prepared.finish = [call](std::vector<Tensor>& results) { shorten_results(*call, results); };
  return prepared;
}

void check_declaration(const Registry& registry, const batch::Operator& op) {
  const auto refuse = [&](const auto&... why) {
    throw DeckError(text("cannot register the operator '", op.name, "': ", why...));
  };
  if (op.name.empty() || op.name != lower_case(op.name)) refuse("it needs a name in lower case");
  for (const Operator& other : registry) {
    if (other.name == op.name) refuse("there is one of that name");
  }
  if (op.operands.empty() || !op.prepare) refuse("it needs an operand, and `prepare`");
  std::set<std::string_view> keys(common_step_keys.begin(), common_step_keys.end());
  const auto claim = [&](const std::string& key) {
    if (!keys.insert(key).second) refuse("its steps already have the key '", key, "'");
  };
  std::for_each(op.operands.begin(), op.operands.end(), claim);
  for (const batch::Option& option : op.options) claim(option.name);
  std::set<std::string> parts{"", "."};
  for (const std::string& part : op.results) {
    if (part.find_first_of("/:") != std::string::npos || !parts.insert(part).second)
      refuse("'", part, "' cannot be the name of a result");
  }
}

}  // namespace

void add_operator(Registry& registry, const batch::Operator& op) {
  check_declaration(registry, op);
  const auto kept = std::make_shared<const batch::Operator>(op);
  Operator& entry = registry.emplace_back();
  entry.name = kept->name;
  entry.operands.assign(kept->operands.begin(), kept->operands.end());
  for (const batch::Option& option : kept->options) entry.options.push_back(option.name);
  entry.prepare = [kept](Context& context, const Arguments& a) {
    return prepare_registered(*kept, context, a);
  };
  entry.registered = kept;
}

}  // namespace strew::detail

namespace strew::batch {

const ConstTensor& Step::operand(std::string_view name) const {
  const auto found = call_.arguments.values.find(std::string(name));
  if (found == call_.arguments.values.end()) detail::reject("it has no operand '", name, "'");
  return found->second;
}

const OptionValue& Step::option_like(std::string_view name, const OptionValue& model) const {
  const auto& options = call_.arguments.options.own;
  const auto found = options.find(std::string(name));
  if (found == options.end() || found->second.index() != model.index())
    detail::reject("it has no option '", name, "' of the type that it asks for");
  return found->second;
}

ConstTensor Step::checked(const ConstTensor& tensor, std::string_view name, DType dtype, int rank) {
  if (tensor.dtype() != dtype || tensor.rank() != rank) {
    detail::reject(name, " is ", detail::name_of(tensor.dtype()), ' ', tensor.shape(),
                   ", but must be ", detail::name_of(dtype), " of rank ", rank);
  }
  return tensor;
}

Tensor Step::result(DType dtype, const Shape& shape) {
  if (dtype == DType::opaque) detail::reject("a result cannot hold structs");
  return call_.results.emplace_back(detail::new_result(call_.context, dtype, shape));
}

Tensor Step::result_of_at_most(DType dtype, const Shape& shape) {
  if (shape.rank() == 0) detail::reject("a scalar result has no rows to keep");
  detail::Runtime& runtime = detail::Runtime::of(call_.context);
  runtime.assumed_max_count |= runtime.is_dry();
  call_.shortened.push_back(call_.results.size());
  return result(dtype, shape);
}

void Step::keep_rows(std::int64_t rows) {
  for (const std::size_t i : call_.shortened) {
    if (const auto most = call_.results[i].shape()[0]; rows < 0 || rows > most)
      detail::reject("it cannot keep ", rows, " of ", most, " rows");
  }
  call_.kept_rows = rows;
}

}  // namespace strew::batch

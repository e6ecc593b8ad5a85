#include "framework/batch/deck/step_options.hpp"

#include <algorithm>
#include <limits>

namespace strew::detail {
namespace {

/// An option of a registered operator has the type of its default.
batch::OptionValue parse_own_option(const Field& field, const batch::OptionValue& model) {
  if (std::holds_alternative<bool>(model)) return field.boolean();
  if (std::holds_alternative<std::string>(model)) return field.string();
  if (std::holds_alternative<double>(model)) return field.real();
  return field.integer(INT64_MIN, INT64_MAX);
}

bool has_index(const Step& step) {
  return step.op->default_bounds || std::any_of(step.body.begin(), step.body.end(), has_index);
}

/// Without an index, only `error` and `strict` are allowed: they just check, and so hold trivially.
void check_bounds_without_index(const Field& field, std::string_view owner) {
  if (const auto bounds = field.enumerator<Bounds>();
      bounds != Bounds::error && bounds != Bounds::strict)
    fail(field.node, owner, " has no index that bounds = ", name_of(bounds), " could apply to");
}

Bounds parse_bounds(const toml::table& table, const Operator& op, const LoopDefaults& loop) {
  const auto field = find(table, "bounds");
  const auto bounds = field ? field->enumerator<Bounds>() : loop.bounds;
  if (op.default_bounds) return bounds.value_or(*op.default_bounds);
  if (field && op.name != "loop") check_bounds_without_index(*field, op.name);
  return Bounds::error;
}

void mark_unfilled(Operand& operand, const std::string& name) {
  if (auto* const result = std::get_if<ResultSource>(&operand.source))
    result->is_unfilled |= result->name == name;
  if (auto* const join = std::get_if<JoinSource>(&operand.source)) {
    for (Operand& part : join->parts) mark_unfilled(part, name);
  }
}

void mark_unfilled(std::vector<Step>& steps, const std::string& name) {
  for (Step& step : steps) {
    if (step.values.contains("input")) mark_unfilled(step.values.at("input"), name);
    set_default_include_self(step);
    mark_unfilled(step.body, name);
  }
}

}  // namespace

StepOptions parse_options(const toml::table& table, const Operator& op, const LoopDefaults& loop) {
  using Limits = std::numeric_limits<int>;
  StepOptions options{
      .bounds = parse_bounds(table, op, loop), .order = loop.order, .plan = loop.plan};
  if (const auto f = find(table, "order")) options.order = f->enumerator<Order>();
  if (const auto f = find(table, "strategy")) options.strategy = f->enumerator<Strategy>();
  if (const auto f = find(table, "plan")) options.plan = f->boolean();
  if (op.registered) {
    for (const auto& [name, standard] : op.registered->options) {
      const auto field = find(table, name);
      options.own[name] = field ? parse_own_option(*field, standard) : standard;
    }
    return options;
  }
  if (const auto f = find(table, "dim"))
    options.dim = static_cast<int>(f->integer(Limits::min(), Limits::max()));
  if (const auto f = find(table, "batch_dims"))
    options.batch_dims = static_cast<int>(f->integer(0, max_rank));
  if (const auto f = find(table, "reduce")) options.reduce = f->enumerator<Reduce>();
  if (const auto f = find(table, "include_self")) options.include_self = f->boolean();
  if (const auto f = find(table, "fill")) {
    if (options.bounds != Bounds::skip)
      fail(f->node, "'fill' is what an index gives that is skipped, so it needs bounds = skip");
    options.fill = f->number();
  }
  if (const auto f = find(table, "sparse")) options.sparse = f->boolean();
  options.winners = table.contains("winners");
  return options;
}

void set_default_include_self(Step& step) {
  const Reduce reduce = step.options.reduce.value_or(Reduce::sum);
  const Names& options = step.op->options;
  if (reduce != Reduce::sum && reduce != Reduce::assign &&
      !step.given_keys.contains("include_self") &&
      std::count(options.begin(), options.end(), "include_self") > 0) {
    step.options.include_self = !step.values.at("input").is_unfilled();
  }
}

std::optional<std::vector<Step>> body_in_first_iteration(const Step& loop) {
  if (!loop.times || !loop.values.at("input").is_unfilled()) return std::nullopt;
  std::vector<Step> body = loop.body;
  mark_unfilled(body, loop.name);
  return body;
}

void check_bounds_of_loop(const toml::table& table, const Step& loop) {
  if (const auto field = find(table, "bounds"); field && !has_index(loop))
    check_bounds_without_index(*field, text("the loop '", loop.name, "'"));
}

}  // namespace strew::detail

#include "framework/batch/deck/deck.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "framework/batch/deck/deck_text.hpp"
#include "framework/batch/deck/operand_parser.hpp"
#include "framework/batch/deck/overrides.hpp"
#include "framework/batch/deck/step_options.hpp"

namespace strew::detail {
namespace {

constexpr std::int64_t max_repeat = 1'000'000;
constexpr int max_loop_depth = 16;
constexpr std::size_t max_steps = 100'000;
constexpr std::size_t max_name_bytes = 60'000;  // just below HDF5's own limit

const Operator& parse_operator(const Field& field, const Registry& registry) {
  Names names;
  for (const Operator& op : registry) names.push_back(op.name);
  return registry[field.one_of(names)];
}

std::string parse_name(const Field& field) {
  std::string name = field.string();
  const auto is_reserved = [](unsigned char c) {
    return c == '/' || c == ':' || c < ' ' || c == 0x7f;
  };
  if (name.size() > max_name_bytes)
    fail(field.node, "a name can have at most ", max_name_bytes, " bytes");
  if (name.empty() || name == "." || std::any_of(name.begin(), name.end(), is_reserved)) {
    fail(field.node, "a step's name becomes that of a dataset, so it cannot be empty or \".\", ",
         "or hold '/', ':' or control characters");
  }
  return name;
}

Tolerance parse_tolerance(const toml::table& table) {
  refuse_unknown_keys(table, {"abs", "rel", "ulp"}, "tolerance");
  if (table.empty() || (table.contains("ulp") && table.size() > 1)) {
    fail(table, "a tolerance has either 'ulp', or one or both of 'abs' and 'rel'");
  }
  if (const auto ulp = find(table, "ulp")) {
    return Ulps{
        static_cast<std::uint64_t>(ulp->integer(0, std::numeric_limits<std::int64_t>::max()))};
  }
  const auto limit = [&](std::string_view key) {
    const auto field = find(table, key);
    const auto value = field ? static_cast<double>(field->number().real()) : 0.0;
    if (value < 0 || !std::isfinite(value))
      fail(table, "'", key, "' must be finite and not negative");
    return value;
  };
  return Distance{limit("abs"), limit("rel")};
}

void parse_operands(const toml::table& table, const OperandScope& scope, Step& step) {
  for (const std::string_view key : step.op->operands) {
    const Field field = require(table, key, text("step '", step.name, "'"));
    const bool is_built_in = !step.op->registered;
    if (is_built_in && (key == "index" || key == "src_index" || key == "offsets")) {
      step.indices.push_back({std::string(key), parse_operand(field, OperandRole::index, scope)});
    } else if (is_built_in && key == "indices") {
      for (const toml::node& entry : field.array()) {
        IndexOperand index{text("indices[", step.indices.size(), ']'), {}};
        if (entry.value<std::string>() != ":")
          index.operand = parse_operand({entry, key}, OperandRole::index, scope);
        step.indices.push_back(index);
      }
    } else {
      step.values.emplace(key, parse_operand(field, OperandRole::values, scope));
    }
  }
  for (const std::string_view key : {"weights", "grad"}) {
    if (step.options.own.contains(std::string(key))) continue;
    if (const auto field = find(table, key))
      step.values.emplace(key, parse_operand(*field, OperandRole::values, scope));
  }
  if (step.is_backward() && step.op->gradients.empty())
    fail(*table.get("grad"), step.op->name, " has no gradient");
  for (IndexOperand& index : step.indices) {
    if (step.options.bounds == Bounds::skip && index.operand && index.key != "offsets")
      treat_missing_as_padding(*index.operand);
  }
}

/// The names of the results without the prefix NAME/; none if the result is NAME itself.
Names parts_of(const Step& step) {
  if (const auto& own = step.op->registered) return {own->results.begin(), own->results.end()};
  if (!step.is_backward()) return {};
  if (step.options.sparse) return {"rows", "sums"};
  Names names = step.op->gradients;
  std::erase_if(names,
                [&](std::string_view key) { return !step.values.contains(std::string(key)); });
  return names;
}

void name_results(const toml::table& table, Step& step) {
  const auto winners = step.options.winners ? find(table, "winners") : std::nullopt;
  if (const Names parts = parts_of(step); !parts.empty()) {
    if (winners) fail(winners->node, "a step with 'grad' has no winners");
    for (const auto part : parts) step.results.push_back(text(step.name, '/', part));
    return;
  }
  if (step.options.sparse) fail(*table.get("sparse"), "'sparse' is for a step with 'grad'");
  step.results.push_back(step.name);
  if (winners) step.results.push_back(parse_name(*winners));
}

void parse_expect(const Field& expect, const OperandScope& scope, Step& step) {
  const Names parts = parts_of(step);
  if (parts.empty()) {
    step.expect.emplace(step.name, parse_operand(expect, OperandRole::values, scope));
    return;
  }
  if (!expect.node.is_table() || expect.table().empty()) {
    fail(expect.node,
         step.is_backward() ? "with 'grad', 'expect' names each gradient"
                            : "'expect' names each result",
         ", as in { ", parts.front(), " = \"golden.h5:/a\" }");
  }
  refuse_unknown_keys(expect.table(), parts,
                      step.is_backward() ? "the expected gradients" : "the expected results");
  for (const auto& entry : expect.table()) {
    step.expect.emplace(text(step.name, '/', entry.first.str()),
                        parse_operand({entry.second, expect.key}, OperandRole::values, scope));
  }
}

/// The names that are taken, and the results that operands can refer to.
struct StepScope : OperandScope {
  std::set<std::string> names{};

  void claim(const Step& step, const std::string& name) {
    if (!names.insert(name).second) {
      throw DeckError(text(step.place, ": there is already a step named '", name,
                           "', or winners of that name"));
    }
  }

  void add(const Step& step) {
    claim(step, step.name);
    if (step.options.winners) claim(step, step.results.back());
    results.insert(step.results.begin(), step.results.end());
  }

  void remove(const Step& step) {
    names.erase(step.name);
    for (const std::string& result : step.results) {
      names.erase(result);
      results.erase(result);
    }
  }
};

Step parse_step(const toml::table& table, const Registry& registry, StepScope& scope,
                const LoopDefaults& defaults = {});

void parse_loop(const toml::table& table, const Registry& registry, StepScope& scope,
                LoopDefaults defaults, Step& loop) {
  const std::string owner = text("the loop '", loop.name, "'");
  if (defaults.depth++ == max_loop_depth)
    fail(table, "loops can nest at most ", max_loop_depth, " deep");
  if (loop.options.strategy != Strategy::automatic)
    fail(table, "a loop has no 'strategy'; give it to the steps of its body");
  if (const auto f = find(table, "bounds")) defaults.bounds = f->enumerator<Bounds>();
  defaults.order = loop.options.order;
  defaults.plan = loop.options.plan;
  loop.times = require(table, "times", owner).integer(0, INT64_MAX);
  const toml::node& body = require(table, "body", owner).node;
  if (!body.is_array_of_tables())
    fail(body, owner, " needs steps, each under a line [[step.body]]");
  scope.add(loop);
  for (const toml::node& node : *body.as_array()) {
    const Step& step =
        loop.body.emplace_back(parse_step(*node.as_table(), registry, scope, defaults));
    for (const std::string_view key : {"expect", "tolerance", "repeat", "save"}) {
      if (const auto field = find(*node.as_table(), key); field && (key != "save" || step.save))
        fail(field->node, "'", key, "' is for the loop itself, not for a step of its body");
    }
    scope.add(step);
  }
  check_bounds_of_loop(table, loop);
  if (!parts_of(loop.body.back()).empty())
    fail(body.as_array()->back(), "the last step of a loop must have one result, the next value");
  for (const Step& step : loop.body) scope.remove(step);
  scope.remove(loop);
}

Step parse_step(const toml::table& table, const Registry& registry, StepScope& scope,
                const LoopDefaults& defaults) {
  Names keys(common_step_keys.begin(), common_step_keys.end());
  const auto add_keys_of = [&](const Operator& op) {
    keys.insert(keys.end(), op.operands.begin(), op.operands.end());
    keys.insert(keys.end(), op.options.begin(), op.options.end());
  };
  if (!table.contains("op")) {  // report a misspelt 'op' as an unknown key
    std::for_each(registry.begin(), registry.end(), add_keys_of);
    refuse_unknown_keys(table, keys, "a step");
  }
  Step step;
  step.op = &parse_operator(require(table, "op", "a step"), registry);
  add_keys_of(*step.op);
  for (const Operator& other : registry) {
    for (const std::string_view option : other.options) {
      const auto field = find(table, option);
      if (field && std::find(keys.begin(), keys.end(), option) == keys.end())
        fail(field->node, "'", option, "' is an option of ", other.name, ", but not of ",
             step.op->name);
    }
  }
  refuse_unknown_keys(table, keys, text("a step of ", step.op->name));

  step.name = parse_name(require(table, "name", "a step"));
  step.options = parse_options(table, *step.op, defaults);
  for (const auto& entry : table) step.given_keys.emplace(entry.first.str());
  parse_operands(table, scope, step);
  set_default_include_self(step);
  name_results(table, step);
  if (const auto f = find(table, "expect")) parse_expect(*f, scope, step);
  if (const auto f = find(table, "tolerance")) step.tolerance = parse_tolerance(f->table());
  if (const auto f = find(table, "repeat")) step.repeat = f->integer(1, max_repeat);
  if (const auto f = find(table, "save")) step.save = f->boolean();
  step.place = place_of(table.source());
  if (step.op->name == "loop") parse_loop(table, registry, scope, defaults, step);
  return step;
}

Deck parse_deck(const std::filesystem::path& path, const Registry& registry,
                const DeckChanges& changes) {
  toml::table root = read_toml(path);
  for (const std::string& setting : changes.overrides) apply_override(setting, root);
  if (changes.tolerance) add_default_tolerance(*changes.tolerance, root);
  refuse_unknown_keys(root, {"output", "step"}, "the deck");
  Deck deck{path, {}, {}};
  if (const auto output = find(root, "output")) {
    deck.output = output->string();
    if (deck.output.empty()) fail(output->node, "'output' is empty");
  }
  toml::node* const steps = root.get("step");
  if (steps == nullptr || !steps->is_array_of_tables()) {
    fail(steps != nullptr ? *steps : root, "a deck needs steps, each under a line [[step]]");
  }
  if (const toml::node* const excess = steps->as_array()->get(max_steps))
    fail(*excess, "a deck can have at most ", max_steps, " steps");
  StepScope scope{{path.parent_path()}};
  for (toml::node& node : *steps->as_array()) {
    Step& step = deck.steps.emplace_back(parse_step(*node.as_table(), registry, scope));
    // Move the table, because its literals may be large.
    step.resolved = resolved_step(std::move(*node.as_table()), step, scope.folder);
    scope.add(step);
  }
  return deck;
}

}  // namespace

Deck read_deck(const std::filesystem::path& path, const Registry& registry,
               const DeckChanges& changes) {
  try {
    return parse_deck(path, registry, changes);
  } catch (const std::bad_alloc&) {
    throw ResourceError(text(path.string(),
                             ": out of memory while reading the deck; a literal takes ",
                             "about 130 bytes for each element, so put large ones in HDF5"));
  }
}

std::string resolved_text(const Deck& deck) {
  std::string lines;
  for (const Step& step : deck.steps) lines += (lines.empty() ? "" : "\n") + step.resolved;
  return lines;
}

std::vector<std::filesystem::path> files_read_by(const Deck& deck) {
  std::set<std::filesystem::path> files{deck.path};
  std::set<DatasetSource> seen;  // many steps name the same dataset
  for (const Step& step : deck.steps) {
    for (const DatasetSource& source : step.sources<DatasetSource>()) {
      if (!seen.insert(source).second) continue;
      const auto behind = backing_files(source);
      files.insert(behind.begin(), behind.end());
    }
  }
  return {files.begin(), files.end()};
}

}  // namespace strew::detail

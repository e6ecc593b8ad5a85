// libFuzzer's entry to the parsers that strew has of its own. STREW_FUZZ names one, and its seeds
// are in the folder of that name. A parser must throw one of strew's errors, or give a sound
// result.

#include <cstdlib>
#include <iostream>
#include <map>
#include <sstream>

#include "framework/batch/deck/operand_parser.hpp"
#include "framework/batch/deck/overrides.hpp"
#include "framework/batch/resume/journal.hpp"
#include "framework/batch/spatter/pattern.hpp"
#include "framework/batch/spatter/trace.hpp"
#include "framework/program/settings/toml_parsing.hpp"
#include "ops/policy/tuning_file.hpp"

namespace strew::detail {
namespace {

void insist(bool holds, const char* what) {
  if (holds) return;
  std::cerr << "not so: " << what << '\n';
  std::abort();
}

const Shape array{7, 1, 12};

void check_view(const Window& window) {
  if (element_count(window.shape) == 0) return;
  const Box box = bounding_box(array, window);
  for (int dim = 0; dim < array.rank(); ++dim) {
    const int64_t last = box.start[dim] + (box.count[dim] - 1) * box.step[dim];
    insist(0 <= box.start[dim] && box.start[dim] <= last && last < array[dim],
           "a view lies within its array");
  }
}

void fuzz_slice(const std::string& input) {
  check_view(sliced(Window::onto(array), parse_slice(input)));
}

void check_operand(const toml::node& node) {
  const Operand operand =
      parse_operand({node, "index"}, OperandRole::index, {"", {"a", "a/input"}});
  if (const auto* const literal = std::get_if<Literal>(&operand.source))
    insist(element_count(literal->shape) == std::ssize(literal->values),
           "a literal fills its shape");
  Window window = Window::onto(array);
  for (const Adjustment& adjustment : operand.adjustments) {
    if (adjustment.slice) window = sliced(window, *adjustment.slice);
    if (adjustment.permute) window = permuted(window, *adjustment.permute);
    if (adjustment.expand) window = expanded(window, *adjustment.expand);
  }
  check_view(window);
}

void fuzz_operand(const std::string& input) {
  check_operand(*parse_toml("index = " + input, "deck").get("index"));
}

/// Each line is one `--set`.
void fuzz_setting(const std::string& input) {
  toml::table deck = parse_toml(
      "[[step]]\nname = 'a'\nindex = [0]\n[[step]]\nname = 'a.b'\nindex = { from = 'a' }", "deck");
  std::istringstream lines(input);
  for (std::string line; std::getline(lines, line);) apply_override(line, deck);
  for (const toml::node& step : *deck["step"].as_array())
    check_operand(*step.as_table()->get("index"));
}

void fuzz_pattern(const std::string& input) {
  insist(std::ssize(parse_pattern(input).entries) <= max_pattern_length, "a pattern is bounded");
}

void fuzz_traces(const std::string& input) {
  std::istringstream in(input);
  for (const Trace& trace : parse_traces(in, "file")) {
    if (!trace.fault.empty()) continue;
    insist(trace.count > 0 && trace.wrap > 0 && trace.length() > 0, "a trace has work to do");
    for (const auto& side : {trace.reads, trace.writes}) {
      if (!side) continue;
      insist(std::ssize(side->pattern) == trace.length(), "both sides have one length");
      insist(side->delta >= 0 && *std::min_element(side->pattern.begin(), side->pattern.end()) >= 0,
             "no access is negative");
    }
  }
}

void fuzz_tuning(const std::string& input) {
  std::istringstream in(input);
  const TuningFile file = parse_tuning_file(in, "file");
  std::istringstream again(text_of(file));
  try {
    insist(parse_tuning_file(again, "again") == file, "records are read as they were written");
  } catch (const Error& error) {
    insist(false, error.what());
  }
}

void fuzz_journal(const std::string& input) {
  for (const auto& step : parse_journal(input, "state")) {
    for (const auto& [name, result] : step.second.results) {
      insist(result.offset >= 0 && result.bytes() >= 0, "a result is a range of bytes");
      insist(result.file.parent_path() == "state", "a result is in the folder of the state");
    }
  }
}

const std::map<std::string, void (*)(const std::string&)> parsers{
    {"slice", fuzz_slice},     {"operand", fuzz_operand}, {"setting", fuzz_setting},
    {"pattern", fuzz_pattern}, {"traces", fuzz_traces},   {"tuning", fuzz_tuning},
    {"journal", fuzz_journal}};

}  // namespace
}  // namespace strew::detail

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const char* const name = std::getenv("STREW_FUZZ");
  static const auto parse = strew::detail::parsers.at(name != nullptr ? name : "");
  try {
    parse({data, size});
  } catch (const strew::Error&) {
  }
  return 0;
}

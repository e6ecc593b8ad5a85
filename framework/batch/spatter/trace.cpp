#include "framework/batch/spatter/trace.hpp"

#include <cerrno>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "framework/batch/spatter/pattern.hpp"
#include "ops/core/errors.hpp"

namespace strew::detail {
namespace {

using Json = nlohmann::json;

/// A value for a message. Arrays and objects are only named: dumping a deeply nested one would
/// overflow the stack.
std::string shown(const Json& value) {
  return value.is_primitive() ? value.dump() : value.type_name();
}

int64_t whole(const Json& value, const std::string& what, int64_t least,
              int64_t most = max_pattern_entry) {
  const double number = value.is_number() ? value.get<double>() : std::nan("");
  if (number != std::floor(number) || number < static_cast<double>(least) ||
      number > static_cast<double>(most)) {
    reject(what, " is ", shown(value), ", but must be a whole number from ", least, " to ", most);
  }
  return static_cast<int64_t>(number);
}

int64_t setting(const Json& entry, const std::string& key, int64_t standard, int64_t least) {
  return entry.contains(key) ? whole(entry[key], key, least) : standard;
}

/// Traces hold raw addresses, which only `boundary` brings into range. A double would round them.
std::uint64_t raw_entry(const Json& value) {
  return value.is_number_unsigned()
             ? value.get<std::uint64_t>()
             : static_cast<std::uint64_t>(whole(value, "an entry", 0, 1LL << 53));
}

ParsedPattern pattern_in(const Json& value) {
  if (value.is_string()) return parse_pattern(value.get<std::string>());
  if (!value.is_array()) reject("it is ", shown(value), ", but must be an array or a string");
  ParsedPattern pattern;
  for (const Json& entry : value) pattern.entries.push_back(raw_entry(entry));
  return pattern;
}

/// `suffix` is nothing, -gather or -scatter.
Accesses accesses(const Json& entry, const std::string& suffix) {
  const std::string key = "pattern" + suffix;
  if (!entry.contains(key)) reject("this kernel needs the key ", key);
  // Spatter writes 0 or -1 for no limit.
  const int64_t size = setting(entry, "pattern-size", 0, -1);
  const int64_t boundary = setting(entry, "boundary", 0, -1);
  const int64_t delta = setting(entry, "delta" + suffix, 8, 0);
  try {
    auto [entries, own_delta] = pattern_in(entry[key]);
    if (size > 0 && size < std::ssize(entries)) entries = {entries.begin(), entries.begin() + size};
    within(std::ssize(entries), "the length", 1, max_pattern_length);
    Accesses bounded{{}, within(own_delta.value_or(delta), "the delta", 0)};
    for (std::uint64_t value : entries) {
      if (boundary > 0) value %= static_cast<std::uint64_t>(boundary);
      if (value > max_pattern_entry)
        reject("an entry is ", value, ", but must be at most ", max_pattern_entry,
               "; set boundary");
      bounded.pattern.push_back(static_cast<int64_t>(value));
    }
    return bounded;
  } catch (const ArgumentError& error) {
    reject(key, ": ", error.what());
  }
}

Accesses indirect(const Json& entry, const std::string& suffix) {
  const Accesses outer = accesses(entry, "");
  Accesses picked{accesses(entry, suffix).pattern, outer.delta};
  for (int64_t& value : picked.pattern) {
    within(value, "an entry of pattern" + suffix, 0, std::ssize(outer.pattern) - 1);
    value = outer.pattern[static_cast<std::size_t>(value)];
  }
  return picked;
}

Trace trace_of(const Json& entry) {
  if (!entry.is_object()) reject("it is ", shown(entry), ", but must be an object");
  const Json standard = "gather";
  const Json& kernel = entry.contains("kernel") ? entry["kernel"] : standard;
  Trace trace{.name = entry.contains("name") ? shown(entry["name"]) : "",
              .kernel = kernel.is_string() ? lower_case(kernel.get<std::string>()) : "",
              .count = setting(entry, "count", 1024, 1),
              .wrap = setting(entry, "wrap", 1, 1),
              .runs = setting(entry, "nruns", 10, 1)};
  if (trace.kernel == "gather") {
    trace.reads = accesses(entry, "");
  } else if (trace.kernel == "scatter") {
    trace.writes = accesses(entry, "");
  } else if (trace.kernel == "multigather") {
    trace.reads = indirect(entry, "-gather");
  } else if (trace.kernel == "multiscatter") {
    trace.writes = indirect(entry, "-scatter");
  } else if (trace.kernel == "gs") {
    trace.reads = accesses(entry, "-gather");
    trace.writes = accesses(entry, "-scatter");
    if (trace.reads->pattern.size() != trace.writes->pattern.size())
      reject("pattern-gather and pattern-scatter differ in length");
  } else {
    reject("kernel is ", shown(kernel),
           ", but must be gather, scatter, gs, multigather or multiscatter");
  }
  return trace;
}

}  // namespace

std::vector<Trace> read_traces(const std::filesystem::path& path) {
  std::ifstream in(path);
  if (!in) throw DeckError(text(path.string(), ": ", std::generic_category().message(errno)));
  return parse_traces(in, path.string());
}

std::vector<Trace> parse_traces(std::istream& in, const std::string& origin) {
  Json entries;
  try {
    entries = Json::parse(in);
  } catch (const std::exception& error) {
    throw DeckError(text(origin, " is not JSON: ", error.what()));
  }
  if (!entries.is_array() || entries.empty())
    throw DeckError(text(origin, ": it must be an array of one or more objects"));
  std::vector<Trace> traces;
  int64_t total = 0;
  for (const Json& entry : entries) {
    try {
      Trace trace = trace_of(entry);
      total =
          within(total + trace.length(), "the length of all patterns so far", 0, max_total_length);
      traces.push_back(std::move(trace));
    } catch (const ArgumentError& error) {
      traces.push_back({.fault = text(origin, ": entry ", traces.size(), ": ", error.what())});
    }
  }
  if (total == 0) throw DeckError(traces.front().fault);
  return traces;
}

}  // namespace strew::detail

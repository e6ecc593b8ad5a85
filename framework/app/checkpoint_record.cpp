#include "framework/app/checkpoint_record.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "framework/io/files/raw_result.hpp"
#include "ops/core/errors.hpp"
#include "ops/core/names.hpp"

namespace strew::detail {
namespace {

using Json = nlohmann::json;

std::uint64_t checksum_of_text(const std::string& content) {
  return checksum_of(app::tensor_of(std::vector<std::uint8_t>(content.begin(), content.end())), 0);
}

Json json_of(const std::vector<StoredField>& fields) {
  Json list = Json::array();
  for (const StoredField& field : fields) {
    list.push_back({{"name", field.name},
                    {"dtype", name_of(field.dtype)},
                    {"shape", std::vector<int64_t>(field.shape.begin(), field.shape.end())},
                    {"checksum", field.checksum}});
  }
  return list;
}

std::vector<StoredField> fields_in(const Json& list) {
  std::vector<StoredField> fields;
  for (const Json& entry : list) {
    const auto dtype = type_named(entry.at("dtype").get<std::string>());
    if (!dtype) throw DataError("it is damaged");
    StoredField& field =
        fields.emplace_back(StoredField{entry.at("name"), *dtype, {}, entry.at("checksum")});
    for (const int64_t extent : entry.at("shape")) field.shape.push_back(extent);
  }
  return fields;
}

Json json_of(const HistoryExtent& history) {
  return {{"names", history.names}, {"lines", history.lines}};
}

HistoryExtent history_in(const Json& json) { return {json.at("names"), json.at("lines")}; }

Json json_of(const CheckpointRecord& record) {
  Json json{{"format", checkpoint_format_version},
            {"program", record.identity.program},
            {"parameters", record.identity.parameters},
            {"inputs", record.identity.inputs},
            {"loop", record.loop},
            {"step", record.step},
            {"state", json_of(record.state)},
            {"checks", Json::array()},
            {"snapshots", Json::array()},
            {"loops", Json::array()}};
  for (const Check& check : record.checks) {
    json["checks"].push_back(
        {{"claim", check.claim}, {"holds", check.holds}, {"evidence", check.evidence}});
  }
  for (const Snapshot& snapshot : record.snapshots)
    json["snapshots"].push_back({{"time", *snapshot.time}, {"fields", json_of(snapshot.fields)}});
  if (!record.history.names.empty()) json["history"] = json_of(record.history);
  for (const LoopStart& start : record.loops) {
    json["loops"].push_back({{"count", start.count},
                             {"snapshots", start.snapshots},
                             {"history", json_of(start.history)}});
  }
  return json;
}

/// A line of JSON, and its checksum. The checksum covers the stored text, because another version
/// of the JSON library may format the same values differently.
std::string sealed(const Json& json) {
  const std::string content = json.dump(-1, ' ', false, Json::error_handler_t::replace);
  return text(content, '\n', checksum_of_text(content));
}

template <class Read>
auto unsealed(const std::string& lines, const Read& read) {
  try {
    const std::string content = lines.substr(0, lines.find('\n'));
    const Json json = Json::parse(content);
    if (json.at("format").get<int>() > checkpoint_format_version)
      throw DataError(text("a later strew wrote it, in format ", json.at("format")));
    if (lines == text(content, '\n', checksum_of_text(content))) return read(json);
  } catch (const Json::exception&) {
  }
  throw DataError("it is damaged, or is no checkpoint");
}

CheckpointRecord record_in(const Json& json) {
  CheckpointRecord record{{json.at("program"), json.at("parameters"), json.at("inputs")},
                          json.at("loop"),
                          json.at("step"),
                          fields_in(json.at("state"))};
  for (const Json& check : json.at("checks"))
    record.checks.push_back({check.at("claim"), check.at("holds"), check.at("evidence")});
  for (const Json& snapshot : json.at("snapshots"))
    record.snapshots.push_back(
        {snapshot.at("time").get<double>(), fields_in(snapshot.at("fields"))});
  if (json.contains("history")) record.history = history_in(json["history"]);
  if (json.at("format") == 1) return record;
  for (const Json& loop : json.at("loops"))
    record.loops.push_back(
        {loop.at("count"), loop.at("snapshots"), history_in(loop.at("history"))});
  return record;
}

/// Calls differ(name, value now, value then) for each key on which the maps differ.
template <class Map, class Differ>
void for_each_difference(const Map& now, const Map& then, const Differ& differ) {
  Map both = now;
  both.insert(then.begin(), then.end());
  for (const auto& entry : both) {
    const auto value_in = [&](const Map& map) {
      return map.contains(entry.first) ? std::optional(map.at(entry.first)) : std::nullopt;
    };
    if (value_in(now) != value_in(then)) differ(entry.first, value_in(now), value_in(then));
  }
}

}  // namespace

std::string RunIdentity::differences_from(const RunIdentity& earlier, bool is_exact) const {
  if (program != earlier.program) return text("it is of the program ", earlier.program);
  std::string list;
  const auto add = [&](const auto&... parts) { list += text(list.empty() ? "" : "; ", parts...); };
  for_each_difference(parameters, earlier.parameters, [&](auto& name, auto now, auto then) {
    if (!is_exact && changeable.contains(name)) return;
    if (!then && defaults.contains(name) && now == defaults.at(name)) return;
    add("--", name, " was ", then.value_or("no parameter"), ", and is now ", now.value_or("none"));
  });
  for_each_difference(inputs, earlier.inputs, [&](auto& name, auto now, auto then) {
    if (!is_exact && changeable.contains(name)) return;
    add("--", name, !then ? " was not given" : !now ? " was given" : " had other values");
  });
  return list;
}

std::string CheckpointRecord::json() const { return sealed(json_of(*this)); }

CheckpointRecord CheckpointRecord::parse(const std::string& json) {
  return unsealed(json, record_in);
}

std::string RunMark::json() const {
  Json mark = json_of(run);
  mark.update({{"exit_code", code}, {"exit_code_of_checks", code_of_checks}});
  return sealed(mark);
}

RunMark RunMark::parse(const std::string& json) {
  return unsealed(json, [](const Json& mark) {
    return RunMark{record_in(mark), mark.at("exit_code").get<ExitCode>(),
                   mark.at("exit_code_of_checks").get<ExitCode>()};
  });
}

}  // namespace strew::detail

#include "framework/batch/resume/journal.hpp"

#include <nlohmann/json.hpp>

#include "ops/core/errors.hpp"
#include "ops/core/names.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

RawResult result_in(const nlohmann::json& entry, const std::filesystem::path& folder) {
  const auto type = type_named(entry.at("dtype").get<std::string>());
  RawResult result{folder / std::filesystem::path(entry.at("file").get<std::string>()).filename(),
                   entry.at("offset"),
                   type.value_or(DType::boolean),
                   {},
                   entry.at("checksum")};
  for (const int64_t extent : entry.at("shape")) result.shape.push_back(extent);
  if (!type || result.offset < 0 || result.offset > INT64_MAX - result.bytes())
    throw DataError("no such result");
  return result;
}

FinishedStep step_in(const nlohmann::json& line, const std::filesystem::path& folder) {
  FinishedStep step{line.at("fingerprint"), {line.at("step"), line.at("op")}};
  StepReport& report = step.report;
  report.error = line.at("mismatch");
  report.status = report.error.empty() ? Status::ok : Status::mismatch;
  report.exit_code = report.error.empty() ? ExitCode::ok : ExitCode::mismatch;
  report.has_expect = line.at("has_expect");
  report.seconds = line.at("seconds").get<double>();
  report.bytes_moved = line.at("bytes_moved");
  report.shapes = line.at("shapes");
  report.strategy = line.at("strategy");
  report.policy = line.at("policy");
  report.reason = line.at("reason");
  report.ranks = line.at("ranks");
  for (const auto& entry : line.at("results").items())
    step.results[entry.key()] = result_in(entry.value(), folder);
  step.format = line.at("format");
  if (line.contains("stops")) step.stops = line.at("stops").get<decltype(step.stops)>();
  if (!line.contains("inputs")) return step;
  auto& inputs = step.inputs.emplace();
  for (const auto& input : line.at("inputs"))
    inputs.push_back(
        {input.at("name"), input.at("sizes"), input.at("modified"), input.at("changed")});
  return step;
}

}  // namespace

std::string journal_line(const FinishedStep& step) {
  nlohmann::json results = nlohmann::json::object();
  for (const auto& [name, result] : step.results) {
    results[name] = {{"file", result.file.filename().string()},
                     {"offset", result.offset},
                     {"dtype", name_of(result.dtype)},
                     {"shape", std::vector<int64_t>(result.shape.begin(), result.shape.end())},
                     {"checksum", result.checksum}};
  }
  nlohmann::json inputs = nlohmann::json::array();
  for (const InputStamp& input : step.inputs.value_or(std::vector<InputStamp>{})) {
    inputs.push_back({{"name", input.name},
                      {"sizes", input.sizes},
                      {"modified", input.modification_times},
                      {"changed", input.change_times}});
  }
  const StepReport& report = step.report;
  const nlohmann::json line{{"format", journal_format_version},
                            {"step", report.name},
                            {"fingerprint", step.fingerprint},
                            {"results", results},
                            {"inputs", inputs},
                            {"stops", step.stops},
                            {"op", report.op},
                            {"mismatch", report.error},
                            {"has_expect", report.has_expect},
                            {"seconds", report.seconds.value_or(0)},
                            {"bytes_moved", report.bytes_moved},
                            {"shapes", report.shapes},
                            {"strategy", report.strategy},
                            {"policy", report.policy},
                            {"reason", report.reason},
                            {"ranks", report.ranks}};
  return line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

FinishedSteps parse_journal(const std::string& lines, const std::filesystem::path& folder) {
  FinishedSteps steps;
  std::istringstream in(lines);
  for (std::string line; std::getline(in, line);) {
    if (line.empty()) continue;
    try {
      const auto entry = nlohmann::json::parse(line);
      if (entry.at("format") == 1 || entry.at("format") == journal_format_version)
        steps[entry.at("step")] = step_in(entry, folder);
    } catch (const nlohmann::json::exception&) {  // its step is computed again
    } catch (const Error&) {
    }
  }
  return steps;
}

}  // namespace strew::detail

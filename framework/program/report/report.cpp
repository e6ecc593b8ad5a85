#include "framework/program/report/report.hpp"

#include <cerrno>
#include <fstream>
#include <iomanip>
#include <nlohmann/json.hpp>

#include "framework/io/files/replace.hpp"
#include "framework/program/report/origin.hpp"
#include "ops/core/errors.hpp"
#include "ops/core/names.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

using Json = nlohmann::ordered_json;

double gigabytes_per_second(const StepReport& step) {
  const double seconds = step.seconds.value_or(0);
  return seconds > 0 ? static_cast<double>(step.bytes_moved) / seconds / 1e9 : 0;
}

Json text_or_null(const std::string& value) { return value.empty() ? Json() : Json(value); }

}  // namespace

ExitCode exit_code_for(const std::exception& error) {
  if (dynamic_cast<const DeckError*>(&error) != nullptr) return ExitCode::bad_deck;
  const bool is_bad_data = dynamic_cast<const ArgumentError*>(&error) != nullptr ||
                           dynamic_cast<const DataError*>(&error) != nullptr;
  return is_bad_data ? ExitCode::bad_data : ExitCode::no_resources;
}

std::string_view status_name(Status status) {
  return name_list("ok", "mismatch", "error", "skipped")[static_cast<std::size_t>(status)];
}

void StepReport::differs(const std::string& how) {
  status = Status::mismatch;
  exit_code = ExitCode::mismatch;
  error += text(error.empty() ? "" : "; ", how);
}

void StepReport::fail(const std::exception& cause) {
  status = Status::error;
  exit_code = exit_code_for(cause);
  error = message_for(cause);
}

std::string decision_line(const StepReport& step) {
  if (!step.seconds) return text(step.name, ": ", step.op);
  return text(step.name, ": ", step.op, ' ', step.shapes, " | ", step.strategy, " (", step.policy,
              "): ", step.reason);
}

std::string summary_line(const StepReport& step) {
  std::string line = decision_line(step);
  if (step.seconds) {
    line += text(" | ", std::fixed, std::setprecision(3), *step.seconds * 1e3, " ms, ",
                 std::setprecision(2), gigabytes_per_second(step), " GB/s");
  }
  if (step.is_resumed) line += " | resumed";
  if (step.status != Status::ok)
    return text(line, " | ", status_name(step.status), ": ", step.error);
  return line + (step.has_expect ? " | expect met" : " | ok");
}

std::string report_text(const RunFacts& facts, const std::vector<StepReport>& steps) {
  Json report{{"format", report_format_version},
              {"version", version},
              {"backend", backend},
              {"device", facts.device},
              {"threads", facts.threads},
              {"ranks", facts.ranks},
              {"commit", commit},
              {"steps", Json::array()}};
  for (const StepReport& step : steps) {
    report["steps"].push_back({{"name", step.name},
                               {"status", status_name(step.status)},
                               {"seconds", step.seconds ? Json(*step.seconds) : Json()},
                               {"strategy", text_or_null(step.strategy)},
                               {"reason", text_or_null(step.reason)},
                               {"error", text_or_null(step.error)},
                               {"ranks", step.ranks},
                               {"resumed", step.is_resumed}});
  }
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

void write_text(const std::filesystem::path& path, const std::string& content) {
  if (is_write_protected(path)) remove_file(path);
  std::ofstream file(path);
  file << content;
  file.close();
  if (!file) refuse_to_write(path, {errno, std::generic_category()});
}

}  // namespace strew::detail

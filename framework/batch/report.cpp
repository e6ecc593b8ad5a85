#include "framework/batch/report.hpp"

#include <cerrno>
#include <fstream>
#include <iomanip>
#include <nlohmann/json.hpp>

#include "framework/core/names.hpp"
#include "framework/core/text.hpp"
#include "strew/error.hpp"

namespace strew::detail {
namespace {

using Json = nlohmann::ordered_json;

std::string_view status_name(Status status) {
  return name_list("ok", "mismatch", "error", "skipped")[static_cast<std::size_t>(status)];
}

double gigabytes_per_second(const StepReport& step) {
  const double seconds = step.seconds.value_or(0);
  return seconds > 0 ? static_cast<double>(step.bytes_moved) / seconds / 1e9 : 0;
}

Json text_or_null(const std::string& value) { return value.empty() ? Json() : Json(value); }

}  // namespace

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
  if (step.status != Status::ok)
    return text(line, " | ", status_name(step.status), ": ", step.error);
  return line + (step.has_expect ? " | expect met" : " | ok");
}

void write_report(const std::filesystem::path& path, const std::vector<StepReport>& steps,
                  std::int64_t threads) {
  Json report{{"format", report_format_version},
              {"version", version},
              {"backend", backend},
              {"threads", threads},
              {"steps", Json::array()}};
  for (const StepReport& step : steps) {
    report["steps"].push_back({{"name", step.name},
                               {"status", status_name(step.status)},
                               {"seconds", step.seconds ? Json(*step.seconds) : Json()},
                               {"strategy", text_or_null(step.strategy)},
                               {"reason", text_or_null(step.reason)},
                               {"error", text_or_null(step.error)}});
  }
  std::ofstream file(path);
  file << report.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
  file.close();
  if (!file) {
    throw ResourceError(
        text("cannot write ", path.string(), ": ", std::generic_category().message(errno)));
  }
}

}  // namespace strew::detail

#include "framework/batch/junit.hpp"

#include <algorithm>
#include <iomanip>
#include <nlohmann/json.hpp>

#include "framework/core/text.hpp"

namespace strew::detail {
namespace {

/// XML cannot hold control characters or broken UTF-8, which file and dataset names can.
std::string xml_attribute(const char* name, const std::string& value) {
  using nlohmann::json;
  const std::string valid =
      json::parse(json(value).dump(-1, ' ', false, json::error_handler_t::replace));
  std::string escaped;
  for (const char c : valid) {
    if (std::string_view("<>&\"\t\n\r").find(c) != std::string_view::npos) {
      escaped += text("&#", int{c}, ';');
    } else {
      escaped += static_cast<unsigned char>(c) < ' ' ? '?' : c;
    }
  }
  return text(' ', name, "=\"", escaped, '"');
}

std::string time_attribute(double seconds) {
  return xml_attribute("time", text(std::fixed, std::setprecision(6), seconds));
}

}  // namespace

std::string junit_text(const std::string& suite, const std::vector<StepReport>& cases) {
  std::string body;
  double seconds = 0;
  for (const StepReport& step : cases) {
    seconds += step.seconds.value_or(0);
    body += text("    <testcase", xml_attribute("classname", suite),
                 xml_attribute("name", step.name), time_attribute(step.seconds.value_or(0)));
    const char* const verdict = step.status == Status::mismatch ? "failure"
                                : step.status == Status::error  ? "error"
                                                                : "skipped";
    body += step.status == Status::ok
                ? "/>\n"
                : text("><", verdict, xml_attribute("message", step.error), "/></testcase>\n");
  }
  const auto count = [&](const char* name, Status status) {
    const auto has_it = [&](const StepReport& step) { return step.status == status; };
    return xml_attribute(name, text(std::count_if(cases.begin(), cases.end(), has_it)));
  };
  return text("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite",
              xml_attribute("name", suite), xml_attribute("tests", text(cases.size())),
              count("failures", Status::mismatch), count("errors", Status::error),
              count("skipped", Status::skipped), time_attribute(seconds), ">\n", body,
              "  </testsuite>\n</testsuites>\n");
}

}  // namespace strew::detail

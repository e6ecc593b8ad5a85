#include "framework/program/report/junit.hpp"

#include <algorithm>
#include <iomanip>

#include "framework/program/report/xml.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

std::string xml_attribute(const char* name, const std::string& value) {
  return text(' ', name, "=\"", xml_escaped(value), '"');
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

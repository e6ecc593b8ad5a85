#include "framework/program/report/junit.hpp"

#include <algorithm>
#include <iomanip>

#include "framework/program/report/xml.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {

std::string junit_text(const std::string& suite, const std::vector<StepReport>& cases) {
  const auto time = [](double seconds) { return text(std::fixed, std::setprecision(6), seconds); };
  const auto count = [&](Status status) {
    const auto has_it = [&](const StepReport& step) { return step.status == status; };
    return text(std::count_if(cases.begin(), cases.end(), has_it));
  };
  double seconds = 0;
  for (const StepReport& step : cases) seconds += step.seconds.value_or(0);
  pugi::xml_document document;
  const pugi::xml_node all = add_element(add_element(document, "testsuites"), "testsuite",
                                         {{"name", suite},
                                          {"tests", text(cases.size())},
                                          {"failures", count(Status::mismatch)},
                                          {"errors", count(Status::error)},
                                          {"skipped", count(Status::skipped)},
                                          {"time", time(seconds)}});
  for (const StepReport& step : cases) {
    const pugi::xml_node one = add_element(
        all, "testcase",
        {{"classname", suite}, {"name", step.name}, {"time", time(step.seconds.value_or(0))}});
    const char* const verdict = step.status == Status::mismatch ? "failure"
                                : step.status == Status::error  ? "error"
                                                                : "skipped";
    if (step.status != Status::ok) add_element(one, verdict, {{"message", step.error}});
  }
  return xml_text(document);
}

}  // namespace strew::detail

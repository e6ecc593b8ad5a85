#pragma once

#include "framework/program/report/report.hpp"

namespace strew::detail {

/// JUnit's XML, with one test case for each report.
std::string junit_text(const std::string& suite, const std::vector<StepReport>& cases);

}  // namespace strew::detail

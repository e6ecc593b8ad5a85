#pragma once

#include <iosfwd>

#include "framework/io/dataset/dataset.hpp"
#include "framework/program/report/report.hpp"

namespace strew::detail {

/// `strew inspect`: lists the datasets of a file or group, or describes the values of one.
ExitCode inspect_place(const DatasetSource& place, std::ostream& log);

}  // namespace strew::detail

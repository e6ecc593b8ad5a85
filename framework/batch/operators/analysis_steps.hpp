#pragma once

#include "strew/batch.hpp"

namespace strew::detail {

/// `bucketize`, `unique`, `argsort` and the element-wise steps.
std::vector<batch::Operator> analysis_operators();

}  // namespace strew::detail

#pragma once

#include "strew/context.hpp"
#include "strew/elementwise.hpp"
#include "strew/error.hpp"
#include "strew/half.hpp"
#include "strew/operators.hpp"
#include "strew/piecewise.hpp"
#include "strew/plan.hpp"
#include "strew/selector.hpp"

#pragma once

/// \file
/// What an application is built on: its parameters, a time loop with checkpoints, and its output.
/// It includes all of strew/app but particles.hpp. Link strew::app; see docs/framework.md.

#include "strew/app/program.hpp"
#include "strew/app/random.hpp"
#include "strew/app/views.hpp"
#include "strew/io.hpp"

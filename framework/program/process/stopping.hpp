#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "ops/mpi/ranks.hpp"

namespace strew::detail {

/// Seconds, a number with s, m or h, or [[DAYS-]HOURS:]MINUTES:SECONDS. Throws DeckError.
double parse_duration(std::string_view flag, const std::string& limit);

/// Makes SIGTERM, SIGUSR1, SIGINT and SIGHUP stop the run between steps, instead of killing it.
/// SIGINT and SIGHUP are left alone if already handled or ignored, as under nohup. A second SIGINT
/// kills.
void catch_stop_signals();

struct TimeLimit {
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  std::optional<double> seconds{};
};

/// Why the run should stop, if any rank has a reason. The limit counts only once the run
/// `has_advanced`, so that repeating a command always gets further.
std::optional<std::string> reason_to_stop(Ranks& ranks, const TimeLimit& limit, bool has_advanced);

}  // namespace strew::detail

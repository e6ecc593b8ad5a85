#include "framework/batch/resume/stopping.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <regex>

#include "framework/core/errors.hpp"
#include "framework/core/text.hpp"

namespace strew::detail {
namespace {

constexpr int out_of_time = -1;
std::atomic<int> caught_signal = 0;

}  // namespace

double parse_duration(std::string_view flag, const std::string& limit) {
  const std::regex amount(R"((\d{1,9}(?:\.\d{0,9})?|\.\d{1,9}) ?([smh]?))");
  const std::regex clock(R"((?:(?:(\d{1,4})-)?(\d{1,4}):)?(\d{1,4}):(\d\d))");
  std::smatch parts;
  const auto number = [&](std::size_t i) { return parts[i].matched ? std::stod(parts[i]) : 0; };
  if (std::regex_match(limit, parts, amount))
    return number(1) * (parts[2] == "h" ? 3600 : parts[2] == "m" ? 60 : 1);
  if (std::regex_match(limit, parts, clock))
    return ((number(1) * 24 + number(2)) * 60 + number(3)) * 60 + number(4);
  throw DeckError(text(flag, " is '", limit, "', but must be like 90, 90s, 15m, 1.5h or 1:30:00"));
}

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { caught_signal = signal; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGTERM, SIGUSR1}) sigaction(signal, &action, nullptr);
}

std::optional<std::string> reason_to_stop(Ranks& ranks, const TimeLimit& limit, bool has_advanced) {
  const std::chrono::duration<double> passed = std::chrono::steady_clock::now() - limit.start;
  const bool is_late = has_advanced && limit.seconds && passed.count() >= *limit.seconds;
  const int mine = is_late ? out_of_time : caught_signal.load();
  if (!ranks.holds_on_any(mine != 0)) return std::nullopt;
  for (const int reason : ranks.allgather(mine)) {
    if (reason == out_of_time) return "the time limit";
    if (reason != 0) return reason == SIGTERM ? "SIGTERM" : "SIGUSR1";
  }
  return std::nullopt;
}

}  // namespace strew::detail

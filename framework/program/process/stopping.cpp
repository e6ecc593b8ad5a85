#include "framework/program/process/stopping.hpp"

#include <unistd.h>
#include <algorithm>
#include <atomic>
#include <csignal>
#include <ctime>
#include <regex>

#include "ops/core/errors.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

constexpr int out_of_time = -1;
std::atomic<int> caught_signal = 0;

void note_signal(int signal) { caught_signal = signal; }

/// Only a second press of Ctrl-C kills: `timeout` and the like send one signal twice at once.
void note_interrupt(int signal) {
  static std::atomic<int64_t> first_milliseconds = -1;
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const int64_t milliseconds = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  if (int64_t first = -1; first_milliseconds.compare_exchange_strong(first, milliseconds)) {
    constexpr std::string_view line = "\nstopping after this step; Ctrl-C again ends it at once\n";
    if (isatty(STDERR_FILENO) != 0) std::ignore = write(STDERR_FILENO, line.data(), line.size());
    note_signal(signal);
  } else if (milliseconds - first > 100) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

const char* name_of_signal(int signal) {
  return signal == SIGTERM   ? "SIGTERM"
         : signal == SIGUSR1 ? "SIGUSR1"
         : signal == SIGINT  ? "SIGINT"
                             : "SIGHUP";
}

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
  for (const int signal : {SIGTERM, SIGUSR1, SIGINT, SIGHUP}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if ((signal == SIGINT || signal == SIGHUP) && action.sa_handler != SIG_DFL) continue;
    action = {};
    action.sa_handler = signal == SIGINT ? note_interrupt : note_signal;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

std::optional<std::string> reason_to_stop(Ranks& ranks, const TimeLimit& limit, bool has_advanced) {
  const std::chrono::duration<double> passed = std::chrono::steady_clock::now() - limit.start;
  const bool is_late = has_advanced && limit.seconds && passed.count() >= *limit.seconds;
  const int mine = is_late ? out_of_time : caught_signal.load();
  if (!ranks.holds_on_any(mine != 0)) return std::nullopt;
  for (const int reason : ranks.allgather(mine)) {
    if (reason == out_of_time) return "the time limit";
    if (reason != 0) return name_of_signal(reason);
  }
  return std::nullopt;
}

}  // namespace strew::detail

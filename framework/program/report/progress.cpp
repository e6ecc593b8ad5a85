#include "framework/program/report/progress.hpp"

#include <unistd.h>
#include <cstdlib>
#include <iostream>
#include <utility>

#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_silence = 10min;
constexpr const char* clear_line = "\r\x1b[K";

bool errors_go_to_terminal() {
  const char* const kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace

Progress::Progress(bool is_shown)
    : Progress(std::cerr, errors_go_to_terminal(), errors_go_to_terminal() ? 500ms : 10s) {
  if (!is_shown) out_ = nullptr;
}

Progress::Progress(std::ostream& out, bool is_terminal, Clock::duration first_delay)
    : out_(&out), is_terminal_(is_terminal), first_delay_(first_delay) {}

Progress::~Progress() {
  finish();
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  ending_.notify_one();
  if (ticker_.joinable()) ticker_.join();
}

void Progress::start(const std::string& task) {
  const std::lock_guard lock(mutex_);
  task_ = task;
  activity_.clear();
  started_ = Clock::now();
  due_ = started_ + first_delay_;
  if (out_ != nullptr && !ticker_.joinable()) ticker_ = std::thread([this] { tick(); });
}

void Progress::doing(const std::string& activity) {
  const std::lock_guard lock(mutex_);
  activity_ = ": " + activity;
}

void Progress::done_fraction(double share) { doing(text(static_cast<int>(100 * share), '%')); }

void Progress::finish() {
  const std::lock_guard lock(mutex_);
  task_.clear();
  if (std::exchange(is_on_screen_, false)) *out_ << clear_line << std::flush;
}

void Progress::tick() {
  std::unique_lock lock(mutex_);
  const auto pause = std::min<Clock::duration>(first_delay_, 1s);
  while (!ending_.wait_for(lock, pause, [this] { return is_ending_; })) {
    const auto now = Clock::now();
    if (task_.empty() || now < due_) continue;
    const std::string line = text(task_, activity_, " (", (now - started_) / 1s, " s)");
    if (is_terminal_) {  // without wrapping, or the line could not be rewritten
      *out_ << text(clear_line, "\x1b[?7l", line, "\x1b[?7h") << std::flush;
      is_on_screen_ = true;
    } else {
      *out_ << text("strew: ", line, '\n') << std::flush;
      due_ = now + std::min<Clock::duration>(now - started_, longest_silence);
    }
  }
}

}  // namespace strew::detail

#pragma once

#include <chrono>
#include <condition_variable>
#include <iosfwd>
#include <mutex>
#include <string>
#include <thread>

namespace strew::detail {

/// Says what a long task is doing, from a thread of its own. A terminal gets one line that is
/// rewritten, and a log plain lines at growing intervals. A short task shows nothing.
class Progress {
 public:
  using Clock = std::chrono::steady_clock;

  /// On standard error.
  explicit Progress(bool is_shown = true);
  Progress(std::ostream& out, bool is_terminal, Clock::duration first_delay);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void start(const std::string& task);
  void doing(const std::string& activity);
  void done_fraction(double share);

  /// Clears the terminal's line, so that others can print.
  void finish();

 private:
  void tick();

  std::ostream* out_;
  bool is_terminal_;
  Clock::duration first_delay_;

  std::mutex mutex_;
  std::condition_variable ending_;
  bool is_ending_ = false;
  bool is_on_screen_ = false;
  std::string task_;
  std::string activity_;
  Clock::time_point started_;
  Clock::time_point due_;
  std::thread ticker_;
};

}  // namespace strew::detail

#pragma once

#include <functional>
#include <span>
#include <vector>

#include "apps/common/input.hpp"
#include "framework/batch/report/progress.hpp"

namespace strew::app {

class Results;

/// What an application has while Kokkos runs: a context, a stopwatch, its checks and its output.
class Run {
 public:
  Run(Context& context, Results& results);

  [[nodiscard]] Context& context() const { return context_; }

  /// Calls step(i) for i from 0 to `most` - 1, until it returns false, and shows the progress.
  /// The times that are printed are those of the last such loop.
  void steps(const std::string& unit, int most, const std::function<bool(int)>& step);

  /// Runs the work. Inside `steps` it also fences, and adds the time to the total for `part`.
  void timed(std::string_view part, const std::function<void()>& work);

  void say(const std::string& line);

  /// Prints the line for the first step, and then after every tenth of the loop.
  void report(int step, const std::string& line);

  /// After a check that does not hold, the program goes on, and exits with code 1.
  void check(bool holds, const std::string& claim, const std::string& evidence);
  void check_at_most(double error, double limit, const std::string& claim);

  /// Checks that the leading values match the reference: their relative errors sum to at most
  /// `limit`.
  void check_start(std::span<const double> values, std::span<const double> reference, double limit,
                   const std::string& claim);

  void save(const std::string& name, const ConstTensor& values);

  /// `content` gets the name of the output, without its folder.
  void save_companion(const std::function<std::string(const std::string&)>& content);

  void print_times();
  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  using Clock = detail::Progress::Clock;
  struct Loop {
    std::string unit;
    int most = 0;
    int steps = 0;
    Clock::duration time{};
    std::vector<std::pair<std::string, Clock::duration>> parts{};
  };

  Context& context_;
  Results& results_;
  detail::Progress progress_;
  Clock::time_point start_ = Clock::now();
  Loop loop_;
  bool is_in_loop_ = false;
  bool has_failed_ = false;
};

/// Throws ResourceError if an array of this size cannot fit.
void require_room(const std::string& label, std::int64_t rows, std::int64_t columns, int bytes);

/// Copies between any two memory spaces. The tensors are row-major, with the same size and type.
void copy(Context& context, const Tensor& to, const ConstTensor& from);

}  // namespace strew::app

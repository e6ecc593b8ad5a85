#pragma once

#include <sstream>
#include <string_view>

#include "strew/app/state.hpp"
#include "strew/strew.hpp"

namespace strew {
class Communicator;
namespace detail {
struct RunState;
}

namespace app {

/// The parts, as `<<` prints them one after another.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

/// What a program has while Kokkos runs. Under MPI, all ranks make the same calls in the same
/// order.
class Run {
 public:
  [[nodiscard]] Context& context() const;

  [[nodiscard]] int rank() const;
  [[nodiscard]] int ranks() const;
  /// Those ranks, for the calls of strew/distributed.hpp, whether or not MPI has been started.
  [[nodiscard]] Communicator communicator() const;

  /// This rank's part, when so many rows are divided evenly.
  [[nodiscard]] RowRange share_of(std::int64_t rows) const;

  /// The time loop: calls step(i) for i from 0 to `count` - 1, or until it returns false on any
  /// rank. Between two steps it may write `state` to a checkpoint, and may end the program by an
  /// exception that must not be caught. With --resume it restores `state`, and starts at the
  /// checkpoint's step. `unit` is what a step is called, such as "step" or "epoch".
  template <class Step>
  void steps(const std::string& unit, std::int64_t count, const StateFunction& state, Step&& step) {
    loop(unit, count, state, [&](std::int64_t number) {
      if constexpr (std::is_void_v<decltype(step(number))>) {
        step(number);
        return true;
      } else {
        return static_cast<bool>(step(number));
      }
    });
  }

  /// After `steps`: runs the work as if in the last step, for what only the last step does. A run
  /// that is continued drops the snapshots and the line of history that it adds.
  void in_last_step(const std::function<void()>& work);

  /// Runs the work. Inside `steps` it also fences, and adds the time to the total for `part`.
  void timed(std::string_view part, const std::function<void()>& work);

  /// Prints a line, on the first rank.
  void say(const std::string& line);

  /// Inside `steps`: prints the line in the first step, and then after every tenth of the loop.
  void report(const std::string& line);

  /// After a check that does not hold, the program goes on, and exits with code 1. In a loop,
  /// a claim is shown when it is first made, and when it first fails.
  void check(bool holds, const std::string& claim, const std::string& evidence = "");
  void check_at_most(double error, double limit, const std::string& claim);

  /// Inside `steps`: adds a value to this step's line of the history, a CSV file beside the output.
  /// All ranks must record the same.
  void record(const std::string& name, double value);

  /// Adds a dataset to the output, and compares it with that of --expect. Not inside `steps`.
  void save(const std::string& name, const ConstTensor& values, Rows rows = Rows::all);

  /// Writes the next file of a time series, which ParaView opens through the XDMF file beside the
  /// output. "points" and "cells" may be left out once they have been written.
  void snapshot(double time, const std::vector<NamedArray>& fields);

 private:
  friend struct detail::RunState;
  explicit Run(detail::RunState& state) : state_(state) {}

  void loop(const std::string& unit, std::int64_t count, const StateFunction& state,
            const std::function<bool(std::int64_t)>& step);

  detail::RunState& state_;
};

/// Throws ResourceError if an array with elements of so many bytes cannot fit in memory, or has an
/// extent beyond `int`.
void require_room(const std::string& label, std::int64_t rows, std::int64_t columns, int bytes);

}  // namespace app
}  // namespace strew

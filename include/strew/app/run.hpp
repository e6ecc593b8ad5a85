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

/// Concatenates the parts, each as `<<` prints it.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

/// A running application's context, time loop and output. Under MPI, all ranks make the same calls
/// in the same order.
class Run {
 public:
  [[nodiscard]] Context& context() const;

  [[nodiscard]] int rank() const;
  [[nodiscard]] int ranks() const;
  /// The communicator for strew/distributed.hpp. Without MPI, it is this process alone.
  [[nodiscard]] Communicator communicator() const;

  /// This rank's block, when `rows` rows are divided evenly among the ranks.
  [[nodiscard]] RowRange share_of(std::int64_t rows) const;

  /// The time loop: calls step(i) for i from 0 to `count` - 1, or until it returns false on any
  /// rank. Between two steps it may write `state` to a checkpoint, and may end the program by an
  /// exception that must not be caught. With --resume it restores `state`, and starts at the
  /// checkpoint's step. `unit` is what a step is called, such as "step" or "epoch". Loops cannot
  /// be nested.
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

  /// After `steps`: runs `work` as part of the last step, such as to write a final snapshot. If the
  /// run is later continued, the snapshots and the history line that `work` added are dropped.
  void in_last_step(const std::function<void()>& work);

  /// Runs the work. Inside `steps` it also fences, and adds the time to the total for `part`.
  void timed(std::string_view part, const std::function<void()>& work);

  /// Prints a line, on the first rank.
  void say(const std::string& line);

  /// Inside `steps`: prints the line in the first step, and then after every tenth of the loop.
  /// Elsewhere it is `say`.
  void report(const std::string& line);

  /// Reports whether `claim` holds. If it does not, the program goes on, but exits with code 1. In
  /// a loop, a claim is printed only when it is first made, and when it first fails.
  void check(bool holds, const std::string& claim, const std::string& evidence = "");
  /// `check` that `error` <= `limit`, with both as the evidence.
  void check_at_most(double error, double limit, const std::string& claim);

  /// Inside `steps`: adds a value to this step's line of the history, a CSV file beside the output.
  /// All ranks must record the same. A step may record any of the names or none, but each only
  /// once. A name cannot be "loop" or "step", or start with `=`, `+`, `-` or `@`, which
  /// spreadsheets take for a formula.
  void record(const std::string& name, double value);

  /// Adds a dataset to the output, and compares it with that of --expect. Not inside `steps`.
  /// For a std::vector, pass `tensor_of(vector)`.
  void save(const std::string& name, const ConstTensor& values, Rows rows = Rows::all);

  /// Writes the next file of a time series, which ParaView opens through the XDMF file beside the
  /// output. "points" and "cells" may be left out once they have been written. `time` must not
  /// decrease. Without --output it does nothing.
  void snapshot(double time, const std::vector<NamedArray>& fields);

 private:
  friend struct detail::RunState;
  explicit Run(detail::RunState& state) : state_(state) {}

  void loop(const std::string& unit, std::int64_t count, const StateFunction& state,
            const std::function<bool(std::int64_t)>& step);

  detail::RunState& state_;
};

/// Throws ResourceError if a `rows` x `columns` array with elements of size `bytes` cannot fit in
/// the host's memory, or has an extent beyond `int`.
void require_room(const std::string& label, std::int64_t rows, std::int64_t columns, int bytes);

}  // namespace app
}  // namespace strew

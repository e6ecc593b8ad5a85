#pragma once

// A reduction whose contributions come in pieces. It keeps each list's open runs from one piece to
// the next, and so has the bits of a single call. It works on the host.

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "ops/core/runtime.hpp"
#include "ops/kernels/problem/problem.hpp"
#include "ops/kernels/reduce/cpu/sink/segment.hpp"

namespace strew::detail {

struct Piece {
  KeyList keys;
  const void* rows;  ///< packed
  bool is_one_row;   ///< one row is broadcast to all keys
};

class OpenReduction {
 public:
  /// `problem` has one slice and a packed table, and no indices or source.
  static std::unique_ptr<OpenReduction> of(const Runtime& runtime, const ScatterProblem& problem);
  static double bytes_needed(const ScatterProblem& problem, int64_t contributions);

  OpenReduction(const OpenReduction&) = delete;
  OpenReduction& operator=(const OpenReduction&) = delete;
  virtual ~OpenReduction() = default;

  /// Adds a piece, on other threads if there are any, while this one calls `meanwhile`. If an index
  /// is bad, it adds nothing, and returns the position of the first.
  std::optional<int64_t> add(const Piece& piece, const std::function<void()>& meanwhile);

  /// The same for contributions given by CSR offsets: row k of the table takes the source rows from
  /// `offsets[k]` up to `offsets[k + 1]`. `source` holds only `rows`.
  void add_segments(std::span<const int64_t> offsets, Range rows, const void* source,
                    const std::function<void()>& meanwhile);

  /// As `PiecewiseReduction::finish`.
  [[nodiscard]] virtual bool finish() = 0;

  [[nodiscard]] const ScatterProblem& problem() const { return problem_; }

 protected:
  OpenReduction(const Runtime& runtime, const ScatterProblem& problem);

  /// The rows of the table are divided among owners, which work at the same time.
  [[nodiscard]] int64_t owners() const { return owners_; }
  [[nodiscard]] Range rows_of(int64_t owner) const {
    return task_range(owner, divide_up(problem_.keys.extent, owners_), problem_.keys.extent);
  }

 private:
  void add_for(int64_t owner, const Piece& piece);
  /// The keys count from the owner's first row.
  virtual void add_segment(int64_t owner, const void* source, const Segment& segment) = 0;
  virtual void add_stretch(int64_t owner, const void* source, int64_t key, Range positions) = 0;

  const Runtime& runtime_;
  ScatterProblem problem_;
  int64_t owners_;
};

/// `of` and `bytes_needed` for a floating sum or mean in exact order.
std::unique_ptr<OpenReduction> open_exact_sums(const Runtime& runtime,
                                               const ScatterProblem& problem);
double open_exact_bytes(const ScatterProblem& problem);

}  // namespace strew::detail

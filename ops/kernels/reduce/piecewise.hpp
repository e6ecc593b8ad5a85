#pragma once

// A reduction whose contributions come in pieces, because together they would not fit in memory.
// It keeps each list's open runs from one piece to the next, and so has the bits of a single call.
// It works on the host under every backend, since that is where the pieces come from.

#include <functional>
#include <memory>
#include <optional>

#include "ops/core/runtime.hpp"
#include "ops/kernels/problem/problem.hpp"

namespace strew::detail {

/// Consecutive rows of the source, each with the width of the table's.
struct Piece {
  const void* values;
  bool is_one_value;  ///< one element stands for them all
  int64_t rows;

  // Either a key for each row, or the rows at which the segments begin.
  KeyReader keys{};
  const int64_t* offsets = nullptr;  ///< one for each row of the table, and the end
  int64_t first_row = 0;             ///< as `offsets` counts
};

class PiecewiseReduction {
 public:
  /// `table` is row-major, in host memory, and has at least one dimension.
  static std::unique_ptr<PiecewiseReduction> into(const Runtime& runtime, const Tensor& table,
                                                  Reduce reduce, bool include_self);

  /// The most memory that one needs, besides its table.
  static double state_bytes(const ConstTensor& table, Reduce reduce, int64_t contributions);

  /// The same two for a floating sum or mean in exact order.
  static std::unique_ptr<PiecewiseReduction> exactly_into(const Runtime& runtime,
                                                          const Tensor& table, Reduce reduce,
                                                          bool include_self);
  static double exact_state_bytes(const ConstTensor& table);

  PiecewiseReduction(const PiecewiseReduction&) = delete;
  PiecewiseReduction& operator=(const PiecewiseReduction&) = delete;
  virtual ~PiecewiseReduction() = default;

  /// Adds a piece, on other threads if there are any, while this one calls `meanwhile`. Returns the
  /// position of the first bad index, if there is one; the reduction is then useless.
  std::optional<int64_t> add(const Piece& piece, const std::function<void()>& meanwhile);

  /// Writes the results to the table. Returns false if some are still unknown: then add all the
  /// pieces again, and call this again.
  [[nodiscard]] virtual bool finish() = 0;

 protected:
  PiecewiseReduction(const Runtime& runtime, int64_t rows);

  /// The rows of the table are divided among owners, which work at the same time.
  virtual void add_for(int64_t owner, const Piece& piece) = 0;
  [[nodiscard]] int64_t owners() const { return owners_; }

 private:
  const Runtime& runtime_;
  int64_t owners_;
};

}  // namespace strew::detail

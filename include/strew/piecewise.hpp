#pragma once

#include <functional>
#include <memory>

#include "strew/context.hpp"
#include "strew/index.hpp"
#include "strew/options.hpp"

namespace strew {

/// `index_reduce` or `segment_reduce` along dimension 0, of a source that comes in pieces because
/// it does not fit in memory. The result has the bits of one call on all the pieces, end to end.
///
///     PiecewiseReduction sums(context, table);
///     do {
///       for (const auto& piece : pieces) sums.add(piece.index, piece.src);
///     } while (!sums.finish());
///
/// The context must run on the host, and outlive this object.
class PiecewiseReduction {
 public:
  /// For `index_reduce` into `input`. `options` may not have `winners` or a `strategy`. Leave
  /// `input` alone until `finish` has returned true; only `finish` changes it.
  PiecewiseReduction(Context& context, const Tensor& input, const ScatterOptions& options = {});
  /// For `segment_reduce` of a source with `rows` rows in all. It sets `result` to zero.
  PiecewiseReduction(Context& context, const Tensor& result, const Index& offsets,
                     std::int64_t rows, const ScatterOptions& options = {});
  PiecewiseReduction(PiecewiseReduction&&) noexcept;
  PiecewiseReduction& operator=(PiecewiseReduction&&) noexcept;
  ~PiecewiseReduction();

  /// An upper bound on the memory for reducing `indices` indices in all, not counting a row-major
  /// `input`.
  [[nodiscard]] static double bytes_needed(const ConstTensor& input, const ScatterOptions& options,
                                           std::int64_t indices);

  /// Adds the next piece. `src` is a scalar, or has a row of `input` for each index. If an index is
  /// bad, it adds nothing. While other threads do that work, the calling one runs `meanwhile`,
  /// which may read the next piece, but must not launch kernels.
  void add(const Index& index, const ConstTensor& src, const std::function<void()>& meanwhile = {});

  /// The same for the next rows of a source that has `offsets`.
  void add_rows(const ConstTensor& src, const std::function<void()>& meanwhile = {});

  /// Writes the results to `input`. With Order::exact it may return false, if some sums need
  /// another pass: then add all the pieces again, and call this again, until it returns true.
  [[nodiscard]] bool finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace strew

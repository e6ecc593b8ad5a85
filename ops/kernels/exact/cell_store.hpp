#pragma once

// The memory of a GPU's shared cells, for an Accumulator or for one scatter in exact order.

#include "ops/core/runtime.hpp"
#include "ops/kernels/exact/unrounded.hpp"
#include "strew/detail/shared_cells.hpp"
#include "strew/options.hpp"

namespace strew::detail {

class CellStore {
 public:
  /// For an Accumulator, whose options have been checked; the resolution is a power of two. It
  /// blocks.
  CellStore(const Runtime& runtime, int64_t count, DType dtype, const AccumulatorOptions& options);

  /// For one scatter, whose zeros have signs. It does not block.
  static CellStore in_workspace(Runtime& runtime, int64_t count, DType dtype);

  [[nodiscard]] const CellsHandle& handle() const { return handle_; }
  [[nodiscard]] int64_t bytes() const { return (header_words + word_count_) * bytes_of<double>; }

  /// Why the context's kernels cannot use the cells; empty if they can.
  [[nodiscard]] std::string_view why_unreachable(const Runtime& runtime) const {
    return runtime.why_unreachable(handle_.cells, memory_);
  }

  // These block, since the next kernel may be on another instance.
  /// As `write_cells`.
  [[nodiscard]] int write(const Runtime& runtime, const StridedLoop& elements,
                          const WrittenCells& written, void* table, bool keeps_sums) const;
  void read(Runtime& runtime, const CellRows& rows, UnroundedRows& sums) const;
  [[nodiscard]] int errors(const Runtime& runtime) const;
  void clear(const Runtime& runtime) const;
  [[nodiscard]] bool has_items(const Runtime& runtime) const;

  /// This does not block.
  void add(Runtime& runtime, const CellRows& rows, const SumsToAdd& sums) const;

 private:
  /// The `SharedCells` header comes first, padded to a GPU's 128-byte cache line.
  static constexpr int64_t header_words = 16;
  static_assert(sizeof(SharedCells) <= header_words * sizeof(double));

  /// Works out the sizes, and has no memory yet.
  CellStore(int64_t count, DType dtype, const AccumulatorOptions& options, Memory memory);
  void place_at(void* block);

  DType dtype_;
  Memory memory_;
  int64_t word_count_;           ///< after the header
  std::shared_ptr<void> block_;  ///< null in the workspace
  SharedCells cells_;            ///< the host's copy, without errors or items
  CellsHandle handle_;
};

}  // namespace strew::detail

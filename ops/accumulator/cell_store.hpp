#pragma once

// The memory of an Accumulator's shared cells, which serve a GPU.

#include "ops/core/runtime.hpp"
#include "ops/kernels/exact/unrounded.hpp"
#include "strew/detail/accumulator_handle.hpp"

namespace strew::detail {

class CellStore {
 public:
  /// The options have been checked, and the resolution is a power of two.
  CellStore(const Runtime& runtime, int64_t count, DType dtype, const AccumulatorOptions& options);

  [[nodiscard]] const CellsHandle& handle() const { return handle_; }
  [[nodiscard]] int64_t bytes() const { return words_.size() * bytes_of<int64_t>; }

  /// Why the context's kernels cannot use the cells; empty if they can.
  [[nodiscard]] std::string_view why_unreachable(const Runtime& runtime) const {
    return runtime.why_unreachable(words_.data(), words_.memory());
  }

  // These block, since the next kernel may be on another instance.
  /// As `write_cells`.
  [[nodiscard]] int write(const Runtime& runtime, const StridedLoop& elements,
                          const WrittenCells& written, const Tensor& table, bool keeps_sums) const;
  void read(Runtime& runtime, const CellRows& rows, UnroundedRows& sums) const;
  [[nodiscard]] int errors(const Runtime& runtime) const;
  void clear(const Runtime& runtime) const;
  [[nodiscard]] bool has_items(const Runtime& runtime) const;

  /// This does not block.
  void add(Runtime& runtime, const CellRows& rows, const SumsToAdd& sums) const;

 private:
  DType dtype_;
  Tensor words_;
  SharedCells cells_;  ///< the host's copy, without errors or items
  CellsHandle handle_;
};

}  // namespace strew::detail

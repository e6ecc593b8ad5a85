#pragma once

// The sums of all threads that have used one Accumulator on a CPU.

#include <map>
#include <mutex>

#include "ops/accumulator/thread_sums.hpp"

namespace strew::detail {

class ThreadTable {
 public:
  ThreadTable(int64_t cells, DType dtype, double resolution, const CellsHandle* emulated);

  /// Each thread's first list, indexed by `accumulating_thread`. A thread without one has a
  /// sentinel that is always in use.
  [[nodiscard]] PendingItems* const* first_lists() const { return first_lists_.data(); }
  /// An unused list of the calling thread, created if need be.
  PendingItems& free_list();

  /// Throws if an Access is alive, since it holds part of its state in its own members.
  void require_no_access() const;
  [[nodiscard]] bool has_items() const;

  /// Returns the error flags.
  int flush(const Runtime& runtime);
  /// After `flush`, adds the sums to the table's elements, which `elements` locates.
  void write(const Runtime& runtime, StridedLoop elements, const WrittenCells& written,
             const Tensor& table) const;
  /// After `flush`, reads the sums without rounding them.
  void read(const Runtime& runtime, const CellRows& rows, UnroundedRows& sums) const;
  void add(const Runtime& runtime, const CellRows& rows, const SumsToAdd& sums);
  /// Keeps the memory that the sums have used, unless it `frees_memory`.
  void clear(bool frees_memory);

  [[nodiscard]] int64_t bytes() const;

 private:
  [[nodiscard]] PartialSums flushed_sums() const;

  CommonSums common_;
  std::vector<PendingItems*> first_lists_;
  std::mutex mutex_;
  std::map<int, ThreadSums> threads_;
  bool has_flushed_items_ = false;
};

}  // namespace strew::detail

#pragma once

// What an Accumulator keeps for each thread of a CPU.

#include <list>
#include <optional>

#include "ops/kernels/exact/cpu/tiles.hpp"
#include "strew/detail/shared_cells.hpp"

namespace strew::detail {

/// What the threads of one accumulator have in common.
struct CommonSums {
  int64_t cells = 0;
  DType dtype = DType::float64;
  double resolution = 0;
  /// If a CPU emulates a GPU, all items go to these cells.
  const CellsHandle* emulated = nullptr;
  LongTiles overflow{};
};

class ThreadSums {
 public:
  explicit ThreadSums(CommonSums& common);

  PendingItems& free_list();
  [[nodiscard]] PendingItems& first_list() { return lists_.front(); }

  /// Runs inside the user's kernel, so it records errors instead of throwing.
  void add_list(PendingItems& list, int64_t count) noexcept;

  /// Adds unrounded sums to a range of the rows' elements. It too only records errors.
  void add_sums(const CellRows& rows, Range elements, const SumsToAdd& sums) noexcept;

  /// Empties the lists, and makes the sums ready to be read.
  void flush() noexcept;
  void clear(bool frees_memory);

  [[nodiscard]] bool has_access() const;
  /// Whether anything was added since the last `flush` or `clear`.
  [[nodiscard]] bool has_items() const;
  [[nodiscard]] int errors() const { return errors_; }
  void append_to(PartialSums& all) const;
  [[nodiscard]] int64_t bytes() const;

 private:
  struct Stores {
    TiledSums exact;
    CountedSums counted;
  };

  template <class Add>
  void add_unless_failed(const Add& add) noexcept;
  template <class Real>
  bool add_items(CellNumber* cells, Real* items, int64_t count);
  void empty_lists();

  CommonSums& common_;
  std::optional<Stores> stores_;
  std::list<PendingItems> lists_;  ///< one per concurrently live Access
  bool has_items_ = false;
  int errors_ = 0;
};

}  // namespace strew::detail

#pragma once

#include <map>
#include <string>

#include "framework/batch/deck/operand.hpp"
#include "framework/batch/step/result_store.hpp"

namespace strew::detail {

/// What earlier steps left in the kernels' memory.
struct TensorStore {
  ResultStore results;
  std::map<DatasetSource, ShardedTensor> datasets;  ///< with the usual decoding
};

/// The context of a read, which is collective over `ranks`.
struct Reading {
  Context& context;
  Ranks& ranks;
};

/// A window after an operand's slices, permutes and expands.
Window adjusted(Window window, const Operand& operand);

/// An open operand, of which any part can be read. Opening it reads no bulk data.
class OperandReader {
 public:
  /// A literal is converted to `literal_type`, if that is given.
  OperandReader(const Operand& operand, const TensorStore& store, std::optional<DType> literal_type,
                bool is_part_of_join = false);

  /// The operand, as a view of its source.
  [[nodiscard]] const Window& window() const { return window_; }
  [[nodiscard]] const Shape& shape() const { return window_.shape; }
  [[nodiscard]] DType source_type() const { return source_.dtype(); }
  [[nodiscard]] DType dtype() const;

  /// A meta tensor, laid out as the whole operand will be, and the memory needed to load it.
  [[nodiscard]] ConstTensor layout() const;
  [[nodiscard]] double bytes_to_load() const;

  /// Reads a part of `window()`, in the source's type. With `keeps_strides`, a slice has the gaps
  /// that it has in its source, where memory allows.
  [[nodiscard]] ConstTensor read(const Reading& reading, const Window& part,
                                 bool keeps_strides) const;

  /// Reads a box of the operand into host memory, in its final type.
  [[nodiscard]] ConstTensor read(const Reading& reading, const Box& box) const;

  /// The positions along a dimension that are stored in the same chunks as `position`.
  [[nodiscard]] RowRange chunk_around(int dim, int64_t position) const;

 private:
  void open_dataset(const DatasetSource& source, bool is_part_of_join);
  void open_join(const JoinSource& join);
  [[nodiscard]] const OperandReader& joined_part(std::size_t number) const;
  [[nodiscard]] ConstTensor read_joined(const Reading& reading, const Box& box) const;
  [[nodiscard]] ConstTensor layout_of(const Box& box) const;
  [[nodiscard]] RowRange source_chunk_around(int dim, int64_t position) const;

  const Operand& operand_;
  const TensorStore& store_;
  std::optional<DType> literal_type_;
  ConstTensor source_;  ///< a meta tensor, except for a literal, which has its values
  Window window_;
  std::optional<Dataset> dataset_;

  // A join may have more files than a process can open, so only the last used part stays open.
  std::vector<int64_t> part_starts_;
  double largest_part_bytes_ = 0;
  mutable std::shared_ptr<const OperandReader> open_part_;
};

}  // namespace strew::detail

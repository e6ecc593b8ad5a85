#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "framework/io/dataset/packing.hpp"
#include "framework/io/hdf5/dataset_source.hpp"
#include "ops/core/window.hpp"

namespace strew::detail {

/// An open dataset with its writer's conventions applied. Opening it checks the metadata, and reads
/// no bulk data. Failures throw DatasetError.
class Dataset {
 public:
  /// How many elements to read at a time from a dataset that may not fit in memory.
  static constexpr int64_t block_elements = int64_t{1} << 22;

  explicit Dataset(const DatasetSource& source);

  [[nodiscard]] DType dtype(Decoding decoding = Decoding::stored) const;
  [[nodiscard]] const Shape& shape() const;

  /// Such as "chunks [64, 8], shuffle, deflate".
  [[nodiscard]] std::string storage() const;

  /// It has no dimensions if the dataset is not stored in chunks.
  [[nodiscard]] Shape chunk() const;

  [[nodiscard]] const Packing& packing() const;

  /// Whether its floats need a wider type than the standard one of their size.
  [[nodiscard]] bool is_widened() const;

  /// The file offset of its values, if they are stored contiguously.
  [[nodiscard]] std::optional<int64_t> offset_in_file() const;

  /// Whether the usual decoding changes any value, or finds one missing, in a window or anywhere.
  [[nodiscard]] bool needs_decoding(const Window& window) const;
  [[nodiscard]] bool needs_decoding() const;

  /// Which values of a window are missing, as bools.
  [[nodiscard]] ConstTensor missing_in(const Window& window) const;

  /// Reads just the box, into host memory. With `keeps_strides`, its elements lie as far apart as
  /// in the whole dataset.
  [[nodiscard]] ConstTensor read(const Box& box, Decoding decoding,
                                 bool keeps_strides = false) const;
  [[nodiscard]] ConstTensor read(const Window& window, Decoding decoding = Decoding::stored) const;

 private:
  struct Open;

  [[nodiscard]] Tensor read_stored(const Box& box, bool keeps_strides) const;

  std::shared_ptr<const Open> open_;
};

/// Whether the path is below /PartTypeN, and the file's Gadget header counts no particles of type
/// N.
bool gadget_counts_none(const DatasetSource& source);

/// The named file and, if the dataset can be opened, those that hold its values.
std::vector<std::filesystem::path> backing_files(const DatasetSource& source);

}  // namespace strew::detail

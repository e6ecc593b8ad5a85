#include "framework/io/dataset/dataset.hpp"

#include "framework/io/dataset/array_cache.hpp"
#include "framework/io/dataset/conventions.hpp"
#include "ops/core/host_tensor.hpp"
#include "ops/core/memory.hpp"

namespace strew::detail {

struct Dataset::Open {
  explicit Open(const DatasetSource& source, const QuietHdf5& /*meanwhile*/ = {})
      : array(ArrayCache::open(source)),
        meaning(meaning_of(*array)),
        // A bool is compared with the missing-value markers before it is reduced to 0 or 1.
        stored_type(meaning.dtype == DType::boolean ? array->type().dtype : meaning.dtype),
        packing(*array, stored_type) {}

  /// Runs `work`, and turns a decoding error into a DatasetError.
  template <class Work>
  [[nodiscard]] auto decoding(const Work& work) const {
    try {
      return work();
    } catch (const ArgumentError& error) {
      throw DatasetError(array->source(), error.what());
    }
  }

  std::shared_ptr<const StoredArray> array;
  Meaning meaning;
  DType stored_type;
  Packing packing;
};

Dataset::Dataset(const DatasetSource& source) : open_(std::make_shared<Open>(source)) {}

const Shape& Dataset::shape() const { return open_->meaning.shape; }
const Packing& Dataset::packing() const { return open_->packing; }

DType Dataset::dtype(Decoding decoding) const {
  const DType decoded = open_->decoding([&] { return packing().decoded_type(decoding); });
  return open_->meaning.dtype == DType::boolean && !is_real_float(decoded) ? DType::boolean
                                                                           : decoded;
}

Shape Dataset::chunk() const {
  const QuietHdf5 quiet;
  return open_->array->chunk();
}

std::string Dataset::storage() const {
  const QuietHdf5 quiet;
  return open_->array->storage();
}

bool Dataset::is_widened() const {
  const QuietHdf5 quiet;
  return open_->array->is_widened();
}

std::optional<int64_t> Dataset::offset_in_file() const {
  const QuietHdf5 quiet;
  if (element_count(shape()) == 0) return 0;
  const haddr_t offset = H5Dget_offset(open_->array->dataset());
  return offset == HADDR_UNDEF ? std::nullopt : std::optional(static_cast<int64_t>(offset));
}

bool Dataset::needs_decoding(const Window& window) const {
  return packing().rescales() ||
         (packing().can_have_missing() &&
          packing().has_missing(read_stored(bounding_box(shape(), window), false)));
}

bool Dataset::needs_decoding() const {
  bool needs = false;
  for_each_block(shape(), block_elements,
                 [&](const Window& block) { needs = needs || needs_decoding(block); });
  return needs;
}

ConstTensor Dataset::missing_in(const Window& window) const {
  const ConstTensor stored = read_stored(bounding_box(shape(), window), false);
  return window_within_box(shape(), window, packing().missing_among(stored));
}

ConstTensor Dataset::read(const Window& window, Decoding decoding) const {
  return window_within_box(shape(), window, read(bounding_box(shape(), window), decoding));
}

ConstTensor Dataset::read(const Box& box, Decoding decoding, bool keeps_strides) const {
  if (element_count(box.count) == 0) return allocate("strew::dataset", dtype(decoding), box.count);
  const bool is_mask = dtype(decoding) == DType::boolean;
  if (is_mask && decoding == Decoding::padding) decoding = Decoding::usual;
  const Tensor stored = read_stored(box, keeps_strides);
  Tensor values = open_->decoding([&] { return packing().decoded(stored, decoding, box); });
  if (!is_mask) return values;
  auto* const bytes = static_cast<unsigned char*>(values.data());
  for_each_element(values, [&](int64_t /*position*/, int64_t at) { bytes[at] = bytes[at] != 0; });
  return {bytes, DType::boolean, values.shape(), values.strides(), Memory::host, values.owner()};
}

Tensor Dataset::read_stored(const Box& box, bool keeps_strides) const {
  const QuietHdf5 quiet;
  const StoredArray& array = *open_->array;
  const int rank = array.extents().rank();
  keeps_strides = keeps_strides && rank == shape().rank();
  Box stored = box;  // HDF5 reads the arrays of an array type whole
  for (int dim = rank; dim < shape().rank(); ++dim) stored.count[dim] = shape()[dim];
  const Shape strides = keeps_strides ? strides_in(box, row_major_strides(at_least_1d(shape())))
                                      : row_major_strides(stored.count);
  const Tensor tensor = allocate_like(
      "strew::dataset", meta_tensor(open_->stored_type, stored.count, strides), Memory::host);

  const ArrayTransfer transfer = ArrayTransfer::of(stored, rank, tensor);
  if (!open_->meaning.padding.empty()) transfer.fill(open_->meaning.padding.data());
  if (const auto written = transfer.within(array.extents()))
    array.read(*written, *array.type().in_memory);

  Window wanted{box.count, strides};
  for (int dim = rank; dim < shape().rank(); ++dim) {
    wanted.offset += box.start[dim] * strides[dim];
    wanted.strides[dim] *= box.step[dim];
  }
  return restrided(tensor, wanted.shape, wanted.strides, wanted.offset);
}

std::vector<std::filesystem::path> backing_files(const DatasetSource& source) {
  const QuietHdf5 quiet;
  try {
    return ArrayCache::open(source)->files();
  } catch (const DataError&) {
    return {source.file};
  }
}

}  // namespace strew::detail

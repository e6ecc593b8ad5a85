#include "framework/io/dataset.hpp"

#include "framework/core/host_tensor.hpp"
#include "framework/core/memory.hpp"
#include "framework/io/array_cache.hpp"
#include "framework/io/conventions.hpp"
#include "framework/mpi/ranks.hpp"

namespace strew::detail {

struct Dataset::Open {
  explicit Open(const DatasetSource& source)
      : array(ArrayCache::open(source)),
        meaning(meaning_of(*array)),
        packing(*array, meaning.dtype) {}

  std::shared_ptr<const StoredArray> array;
  Meaning meaning;
  Packing packing;
};

Dataset::Dataset(const DatasetSource& source) : open_(std::make_shared<Open>(source)) {}

const DatasetSource& Dataset::source() const { return open_->array->source(); }
Shape Dataset::chunk() const { return open_->array->chunk(); }
DType Dataset::dtype() const { return open_->meaning.dtype; }
const Shape& Dataset::shape() const { return open_->meaning.shape; }
const std::vector<std::filesystem::path>& Dataset::files() const { return open_->array->files(); }
std::string Dataset::storage() const { return open_->array->storage(); }
const Packing& Dataset::packing() const { return open_->packing; }
const std::string& Dataset::warning() const { return open_->meaning.warning; }

ConstTensor Dataset::read(const Window& window) const {
  return window_within_box(shape(), window, read(bounding_box(shape(), window)));
}

ConstTensor Dataset::read(const Box& box, bool keeps_strides) const {
  if (element_count(box.count) == 0) return allocate("strew::dataset", dtype(), box.count);
  const StoredArray& array = *open_->array;
  const int rank = array.extents().rank();
  keeps_strides = keeps_strides && rank == shape().rank();
  Box stored = box;  // HDF5 reads the arrays of an array type whole
  for (int dim = rank; dim < shape().rank(); ++dim) stored.count[dim] = shape()[dim];
  const Shape strides = keeps_strides ? strides_in(box, row_major_strides(at_least_1d(shape())))
                                      : row_major_strides(stored.count);
  const Tensor tensor =
      allocate_like("strew::dataset", meta_tensor(dtype(), stored.count, strides), Memory::host);

  const Transfer transfer = Transfer::of(stored, rank, tensor);
  if (!open_->meaning.padding.empty()) transfer.fill(open_->meaning.padding.data());
  if (const auto written = transfer.within(array.extents()))
    array.read(*written, *array.type().in_memory);
  if (dtype() == DType::boolean) {
    auto* const bytes = static_cast<unsigned char*>(tensor.data());
    for_each_element(tensor, [&](int64_t /*position*/, int64_t at) { bytes[at] = bytes[at] != 0; });
  }

  Window wanted{box.count, strides};
  for (int dim = rank; dim < shape().rank(); ++dim) {
    wanted.offset += box.start[dim] * strides[dim];
    wanted.strides[dim] *= box.step[dim];
  }
  return apply_window(tensor, wanted);
}

ConstTensor values_of(const Dataset& dataset, const ConstTensor& stored,
                      std::optional<bool> decodes, Ranks& ranks, std::set<std::string>& warnings) {
  const std::string name = dataset.source().name();
  if (!dataset.warning().empty()) warnings.insert(text(name, ": ", dataset.warning()));
  const Packing& packing = dataset.packing();
  if (decodes) return *decodes ? packing.decoded(stored) : stored;
  if (packing.description().empty()) return stored;
  const std::vector<int> changes = ranks.allgather<int>(packing.changes(stored));
  if (std::count(changes.begin(), changes.end(), 1) > 0) {
    warnings.insert(
        text(name, ": its values are read as stored, without ", packing.description(),
             "; { from = ..., decode = true } applies that, and decode = false is silent"));
  }
  return stored;
}

std::vector<std::filesystem::path> backing_files(const DatasetSource& source) {
  try {
    return ArrayCache::open(source)->files();
  } catch (const DataError&) {
    return {source.file};
  }
}

}  // namespace strew::detail

#include "ops/kernels/exact/cell_store.hpp"

#include "ops/kernels/exact/exact.hpp"

namespace strew::detail {
namespace {

constexpr int bits_per_level = 32;

/// The pool of long sums has at least this many slots, plus about this many bytes per cell.
constexpr int64_t least_slots = 1024;
constexpr int64_t pool_bytes_per_cell = 2;

}  // namespace

CellStore::CellStore(int64_t count, DType dtype, const AccumulatorOptions& options, Memory memory)
    : dtype_(dtype), memory_(memory) {
  const bool is_double = dtype == DType::float64;
  const int64_t slot_bytes =
      is_double ? bytes_of<SharedCells::Slot<double>> : bytes_of<SharedCells::Slot<float>>;
  const int64_t least_levels = is_double ? 4 : options.resolution != 0 ? 3 : 2;
  const int64_t more_levels =
      divide_up(max(options.range_bits - AccumulatorOptions{}.range_bits, 0), bits_per_level);
  // If the extra levels would take over half the size of a long sum, each cell gets a long sum of
  // its own instead.
  const bool has_own_slots = 2 * more_levels * bytes_of<double> > slot_bytes;
  const int64_t levels = least_levels + (has_own_slots ? 0 : more_levels);
  const int64_t slots =
      has_own_slots ? count : min(count, least_slots + count * pool_bytes_per_cell / slot_bytes);

  word_count_ = (levels + 1) * count + slots * slot_bytes / bytes_of<double>;
  cells_ = {.count = count,
            .slots = slots,
            .resolution = options.resolution,
            .per_resolution = is_countable(options.resolution) ? 1 / options.resolution : 0,
            .levels = static_cast<int>(levels)};
}

CellStore::CellStore(const Runtime& runtime, int64_t count, DType dtype,
                     const AccumulatorOptions& options)
    : CellStore(count, dtype, options, runtime.memory()) {
  block_ = allocate_reusable("strew::accumulator", bytes(), runtime.site());
  place_at(block_.get());
  clear(runtime);
}

CellStore CellStore::in_workspace(Runtime& runtime, int64_t count, DType dtype) {
  CellStore store(count, dtype, {}, runtime.memory());
  store.cells_.has_signed_zeros = true;
  store.place_at(runtime.workspace.take<std::byte>(store.bytes()));
  clear_cells(runtime, store.cells_, store.handle_.cells, store.word_count_);
  return store;
}

void CellStore::place_at(void* block) {
  cells_.words = static_cast<double*>(block) + header_words;
  const double limit = cells_.resolution == 0       ? cascade_limit
                       : cells_.per_resolution != 0 ? 0x1p50
                                                    : -1;
  handle_ = {static_cast<SharedCells*>(block), cells_.words, cells_.count, cells_.per_resolution,
             limit};
}

int CellStore::write(const Runtime& runtime, const StridedLoop& elements,
                     const WrittenCells& written, void* table, bool keeps_sums) const {
  return write_cells(runtime, cells_, handle_.cells, dtype_, elements, written, table, keeps_sums);
}

void CellStore::read(Runtime& runtime, const CellRows& rows, UnroundedRows& sums) const {
  read_cells(runtime, cells_, handle_.cells, dtype_, rows, sums);
}

void CellStore::add(Runtime& runtime, const CellRows& rows, const SumsToAdd& sums) const {
  add_to_cells(runtime, cells_, handle_.cells, dtype_, rows, sums);
}

int CellStore::errors(const Runtime& runtime) const {
  return runtime.fetch(&handle_.cells->errors);
}

void CellStore::clear(const Runtime& runtime) const {
  clear_cells(runtime, cells_, handle_.cells, word_count_);
  runtime.fence();
}

bool CellStore::has_items(const Runtime& runtime) const {
  return runtime.fetch(&handle_.cells->has_items) != 0;
}

}  // namespace strew::detail

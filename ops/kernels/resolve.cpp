#include "ops/kernels/resolve.hpp"

#include "ops/kernels/divider.hpp"
#include "ops/kernels/items.hpp"

namespace strew::detail {
namespace {

/// For a GPU: a lane sums one key, with no buffer.
struct SumOneKey {
  KeySum sum;
  Positions keys;
  Divider<int64_t> extents[max_rank]{};

  STREW_INLINE void operator()(int64_t point) const {
    int64_t total = sum.origin + offset_of(point, sum.weights);
    for (int t = 0; t < sum.terms; ++t) {
      const int64_t key = sum.term[t].reader.key(offset_of(point, sum.term[t].strides));
      total = total < 0 || key < 0 ? skipped_key : total + sum.weighted(sum.term[t], key);
    }
    keys.set(point, total);
  }

  [[nodiscard]] STREW_INLINE int64_t offset_of(int64_t point, const int64_t* strides) const {
    int64_t offset = 0;
    for (int dim = sum.rank - 1; dim > 0; --dim) {
      const auto parts = extents[dim].divide(point);
      offset += parts.rest * strides[dim];
      point = parts.quotient;
    }
    return offset + point * strides[0];
  }
};

struct CheckOneIndex {
  KeyReader reader;
  Walk walk;
  int64_t* from_first_bad;

  STREW_INLINE void operator()(int64_t position) const {
    if (reader.key(walk.locate(position).index) == bad_key && from_first_bad != nullptr) {
      Kokkos::atomic_fetch_max(from_first_bad, walk.size() - position);
    }
  }
};

struct LocatePositions {
  Walk walk;
  Positions positions;
  Positions offsets;

  KOKKOS_FUNCTION void operator()(int64_t i) const {
    offsets.set(i, walk.locate(positions[i]).dense);
  }
};

}  // namespace

void resolve(const Runtime& runtime, const KeySum& sum, const Positions& keys) {
  const int64_t total = sum.points();
  if (total == 0) return;
  if constexpr (!on_gpu) {
    if (!runtime.device.is_gpu) return resolve_by_tasks(runtime, sum, keys);
  }
  SumOneKey kernel{sum, keys};
  for (int dim = 0; dim < sum.rank; ++dim) kernel.extents[dim] = Divider<int64_t>(sum.extents[dim]);
  launch_elements(runtime, KernelFamily::map, "strew::resolve", total, kernel);
}

void flag_bad_index(const Runtime& runtime, const KeyReader& reader, const Walk& walk) {
  launch_elements(runtime, KernelFamily::map, "strew::validate", walk.size(),
                  CheckOneIndex{reader, walk, nullptr});
}

std::optional<int64_t> find_bad_index(Runtime& runtime, const KeyReader& reader, const Walk& walk) {
  const int64_t total = walk.size();
  if (total == 0) return std::nullopt;
  auto* const from_first_bad = runtime.scratch_zero<int64_t>();
  if (on_gpu || runtime.device.is_gpu) {
    launch_elements(runtime, KernelFamily::map, "strew::validate", total,
                    CheckOneIndex{reader, walk, from_first_bad});
  } else if constexpr (!on_gpu) {
    find_bad_index_by_tasks(runtime, reader, walk, from_first_bad);
  }
  const int64_t found = runtime.fetch(from_first_bad);
  return found > 0 ? std::optional(total - found) : std::nullopt;
}

Positions dense_offsets(Runtime& runtime, const Walk& walk, const Positions& positions,
                        int64_t count) {
  const Positions offsets = Positions::take(runtime.workspace, count, true);
  launch_items(runtime, "strew::locate", count, LocatePositions{walk, positions, offsets});
  return offsets;
}

}  // namespace strew::detail

#include "ops/distributed/partition.hpp"

#include <algorithm>

#include "ops/core/host_tensor.hpp"

namespace strew::detail {

ConstTensor uploaded(Context& context, const HostKeys& keys) {
  Tensor tensor =
      allocate("strew::keys", DType::int64, {std::ssize(keys)}, Runtime::of(context).site());
  Runtime::of(context).copy(tensor.data(), tensor.memory(), keys.data(), Memory::host,
                            tensor.size() * bytes_of<int64_t>);
  return tensor;
}

HostKeys downloaded(Context& context, const ConstTensor& keys) {
  const ConstTensor values =
      packed(converted(Runtime::of(context).in_memory(keys, Memory::host), DType::int64));
  const auto* const first = static_cast<const int64_t*>(values.data());
  return {first, first + values.size()};
}

HostKeys distinct_keys(HostKeys keys) {
  std::erase(keys, no_key);
  std::sort(keys.begin(), keys.end());
  return {keys.begin(), std::unique(keys.begin(), keys.end())};
}

std::vector<std::pair<int64_t, int64_t>> sorted_with_positions(const HostKeys& keys) {
  std::vector<std::pair<int64_t, int64_t>> pairs;
  pairs.reserve(keys.size());
  for (const int64_t key : keys) pairs.emplace_back(key, std::ssize(pairs));
  std::sort(pairs.begin(), pairs.end());
  return pairs;
}

RowPartition::RowPartition(Ranks& ranks, const RowRange& mine) {
  const std::vector<RowRange> all = ranks.allgather(mine);
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    if (all[rank].first != all[rank].last) owners_.push_back({all[rank], rank});
  }
  std::stable_sort(owners_.begin(), owners_.end(),
                   [](const Owner& a, const Owner& b) { return a.rows.first < b.rows.first; });
  int64_t next = 0;
  for (const Owner& owner : owners_) {
    if (owner.rows.first != next || owner.rows.last < next) {
      reject("rank ", owner.rank, " owns the rows from ", owner.rows.first, " to ", owner.rows.last,
             ", but the next range must rise from ", next, ": every row has one owner");
    }
    next = owner.rows.last;
  }
  require_extent(next);
}

const RowPartition::Owner& RowPartition::owner_of(int64_t row) const {
  return *std::partition_point(owners_.begin(), owners_.end(),
                               [&](const Owner& owner) { return owner.rows.last <= row; });
}

}  // namespace strew::detail

#include "ops/distributed/row_exchange.hpp"

#include <algorithm>
#include <numeric>

#include "framework/core/layout.hpp"
#include "ops/selection/scratch.hpp"

namespace strew::detail {
namespace {

Tensor scratch_rows_like(Context& context, const ConstTensor& model, int64_t count) {
  return scratch_tensor(Runtime::of(context), model.dtype(), with_row_count(model.shape(), count));
}

}  // namespace

ConstTensor picked(Context& context, const ConstTensor& table, const ConstTensor& rows) {
  Tensor result = scratch_rows_like(context, table, rows.size());
  index_select(context, result, table, 0, rows);
  return result;
}

ConstTensor as_list(Context& context, const ConstTensor& items, int count) {
  if (count == 1) return items;
  Shape shape{1};
  for (int dim = 0; dim < items.rank(); ++dim) {
    if (dim < count) {
      shape[0] *= items.shape()[dim];
    } else {
      shape.push_back(items.shape()[dim]);
    }
  }
  if (is_row_major(items)) return restrided(items, shape, row_major_strides(shape));
  const Tensor copy = scratch_tensor(Runtime::of(context), items.dtype(), items.shape());
  copy_elements(Runtime::of(context), copy, items);
  return restrided(copy, shape, row_major_strides(shape));
}

Tensor exchanged(Context& context, Ranks& ranks, const ConstTensor& items, const PerRank& sent,
                 const PerRank& received) {
  Tensor arrived = scratch_rows_like(context, items, sum_of(received));
  ranks.exchange(Runtime::of(context), items, sent, arrived, received,
                 element_count(with_row_count(items.shape(), 1)));
  return arrived;
}

RowExchange::RowExchange(Context& context, Ranks& ranks, const RowPartition& partition,
                         const HostKeys& keys, const std::optional<HostKeys>& numbers)
    : ranks_(ranks), sent_(static_cast<std::size_t>(ranks.size())) {
  for (const int64_t key : keys) {
    if (key != no_key) ++sent_[partition.owner_of(key).rank];
  }
  received_ = ranks.receive_counts(sent_);
  PerRank next(sent_.size());
  std::exclusive_scan(sent_.begin(), sent_.end(), next.begin(), int64_t{0});
  HostKeys positions(static_cast<std::size_t>(next.back() + sent_.back()));
  HostKeys rows(positions.size());
  for (std::size_t position = 0; position < keys.size(); ++position) {
    if (keys[position] == no_key) continue;
    const auto& owner = partition.owner_of(keys[position]);
    const auto place = static_cast<std::size_t>(next[owner.rank]++);
    positions[place] = static_cast<int64_t>(position);
    rows[place] = keys[position] - owner.rows.first;
  }
  positions_ = uploaded(context, std::exchange(positions, {}));
  HostKeys arrived(static_cast<std::size_t>(sum_of(received_)));
  ranks.exchange(rows.data(), sent_, arrived.data(), received_, bytes_of<int64_t>);
  if (numbers) order_by(context, *numbers, arrived);
  rows_ = uploaded(context, arrived);
}

void RowExchange::order_by(Context& context, const HostKeys& numbers, HostKeys& rows) {
  const HostKeys arrived = send(context, numbers);
  const auto place_of = [&](int64_t item) {
    return std::pair(arrived[static_cast<std::size_t>(item)], rows[static_cast<std::size_t>(item)]);
  };
  HostKeys order(arrived.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](int64_t a, int64_t b) { return place_of(a) < place_of(b); });
  const auto duplicate = std::adjacent_find(
      order.begin(), order.end(), [&](int64_t a, int64_t b) { return place_of(a) == place_of(b); });
  if (duplicate != order.end()) {
    reject("two contributions to one row have the number ", place_of(*duplicate).first,
           ", so their order is open");
  }
  order_ = uploaded(context, order);
  for (int64_t& item : order) item = rows[static_cast<std::size_t>(item)];
  rows = std::move(order);
}

HostKeys RowExchange::send(Context& context, const HostKeys& items) const {
  const Call scope(context);
  return downloaded(context, send(context, uploaded(context, items), 1));
}

HostKeys RowExchange::keys(Context& context, int64_t count, int64_t first_row) const {
  const Call scope(context);
  HostKeys rows = downloaded(context, rows_);
  for (int64_t& row : rows) row += first_row;
  rows = downloaded(context, send_back(context, uploaded(context, rows)));
  HostKeys keys(static_cast<std::size_t>(count), no_key);
  for (std::size_t i = 0; const int64_t position : downloaded(context, positions_))
    keys[static_cast<std::size_t>(position)] = rows[i++];
  return keys;
}

ConstTensor RowExchange::send(Context& context, const ConstTensor& items, int index_rank) const {
  const ConstTensor arrived =
      exchanged(context, ranks_, picked(context, as_list(context, items, index_rank), positions_),
                sent_, received_);
  return order_ ? picked(context, arrived, *order_) : arrived;
}

ConstTensor RowExchange::send_back(Context& context, const ConstTensor& arrived) const {
  if (!order_) return exchanged(context, ranks_, arrived, received_, sent_);
  const Tensor by_rank = scratch_rows_like(context, arrived, order_->size());
  index_reduce(context, by_rank, 0, *order_, arrived, {.reduce = Reduce::assign});
  return exchanged(context, ranks_, by_rank, received_, sent_);
}

Halo::Halo(Context& context, Ranks& ranks, const RowPartition& partition, const HostKeys& keys)
    : Halo(context, ranks, partition, keys, distinct_keys(keys)) {}

Halo::Halo(Context& context, Ranks& ranks, const RowPartition& partition, const HostKeys& keys,
           const HostKeys& distinct)
    : requests_(context, ranks, partition, distinct) {
  HostKeys slot_of(distinct.size());
  int64_t slot = 0;
  for (const int64_t position : downloaded(context, requests_.positions()))
    slot_of[static_cast<std::size_t>(position)] = slot++;
  HostKeys slots = keys;
  for (int64_t& key : slots) {
    if (key == no_key) continue;
    const auto found = std::lower_bound(distinct.begin(), distinct.end(), key);
    key = slot_of[static_cast<std::size_t>(found - distinct.begin())];
  }
  slots_ = uploaded(context, slots);
}

ConstTensor Halo::fetch(Context& context, const ConstTensor& own_rows) const {
  return requests_.send_back(context, picked(context, own_rows, requests_.rows()));
}

}  // namespace strew::detail

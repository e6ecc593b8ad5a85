#include "ops/distributed/row_exchange.hpp"

#include <algorithm>
#include <numeric>

#include "ops/core/layout.hpp"
#include "ops/selection/scratch.hpp"

namespace strew::detail {
namespace {

Tensor buffer_like(Context& context, const ConstTensor& model, const Shape& shape) {
  Runtime& runtime = Runtime::of(context);
  const auto memory =
      runtime.buffers.take(element_count(shape) * model.element_bytes(), runtime.site());
  return {memory.get(), model.dtype(),        shape, row_major_strides(shape), runtime.memory(),
          memory,       model.element_bytes()};
}

/// A stable counting sort by rank: calls place(item, its place) for each item that has a rank.
/// Returns how many each rank has.
template <class RankOf, class Place>
PerRank sort_by_rank(const Ranks& ranks, std::size_t items, const RankOf& rank_of,
                     const Place& place) {
  PerRank counts(static_cast<std::size_t>(ranks.size()));
  for (std::size_t item = 0; item < items; ++item) {
    if (const int64_t rank = rank_of(item); rank != no_key) ++counts.data()[rank];
  }
  PerRank next(counts.size());
  std::exclusive_scan(counts.begin(), counts.end(), next.begin(), int64_t{0});
  for (std::size_t item = 0; item < items; ++item) {
    if (const int64_t rank = rank_of(item); rank != no_key)
      place(item, static_cast<std::size_t>(next.data()[rank]++));
  }
  return counts;
}

}  // namespace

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
  const ConstTensor flat = flattened(Runtime::of(context), items);
  Shape strides = row_major_strides(shape);
  for (int dim = 0; dim < strides.rank(); ++dim) strides[dim] *= flat.strides()[0];
  return restrided(flat, shape, strides);
}

Tensor buffer_for_rows(Context& context, const ConstTensor& model, int64_t count) {
  return buffer_like(context, model, with_row_count(model.shape(), count));
}

Tensor buffered_copy(Context& context, const ConstTensor& values) {
  Tensor copy = buffer_like(context, values, values.shape());
  copy_any_elements(Runtime::of(context), copy, values);
  return copy;
}

Tensor gathered_rows(Context& context, const ConstTensor& table, const ConstTensor& rows,
                     const GatherOptions& options) {
  Tensor result = buffer_for_rows(context, table, rows.size());
  index_select(context, result, table, 0, rows, options);
  return result;
}

Transfer transfer_of(Context& context, const Channel& channel, const Route& route,
                     const ConstTensor& leaving, const RowForm& form, const char* operand) {
  return {Runtime::of(context),
          channel,
          route,
          leaving,
          buffer_for_rows(context, leaving, rows_of(route.from)),
          form,
          operand};
}

Tensor host_rows(const void* data, int64_t count, int64_t element_bytes) {
  return {const_cast<void*>(data), DType::opaque, {count}, {1}, Memory::host, {}, element_bytes};
}

ConstTensor or_identity(Context& context, const std::optional<ConstTensor>& positions,
                        int64_t count) {
  if (positions) return *positions;
  HostKeys identity(static_cast<std::size_t>(count));
  std::iota(identity.begin(), identity.end(), 0);
  return uploaded(context, identity);
}

RowExchange::RowExchange(Context& context, const Channel& channel, const RowPartition& partition,
                         const HostKeys& keys, const std::optional<HostKeys>& numbers,
                         HostKeys* sent_rows)
    : channel_(channel) {
  const auto padding = static_cast<std::size_t>(std::count(keys.begin(), keys.end(), no_key));
  HostKeys positions(keys.size() - padding);
  HostKeys rows(positions.size());
  const PerRank sent = sort_by_rank(
      channel.ranks, keys.size(),
      [&](std::size_t i) {
        return keys[i] == no_key ? no_key : static_cast<int64_t>(partition.owner_of(keys[i]).rank);
      },
      [&](std::size_t i, std::size_t place) {
        positions[place] = static_cast<int64_t>(i);
        rows[place] = keys[i] - partition.owner_of(keys[i]).rows.first;
      });
  if (padding > 0 || !std::is_sorted(positions.begin(), positions.end()))
    positions_ = uploaded(context, positions);
  to_owners_ = {peers_of(sent), peers_of(channel.ranks.receive_counts(sent))};
  from_owners_ = {to_owners_.from, to_owners_.to};

  HostKeys arrived(static_cast<std::size_t>(rows_of(to_owners_.from)));
  exchange_rows(Runtime::of(context), channel.ranks, to_owners_,
                host_rows(rows.data(), std::ssize(rows), bytes_of<int64_t>),
                host_rows(arrived.data(), std::ssize(arrived), bytes_of<int64_t>));
  rows_ = arrival_rows_ = uploaded(context, arrived);
  if (numbers) order_by(context, *numbers, arrived);
  if (sent_rows != nullptr) *sent_rows = std::move(rows);
}

RowExchange::RowExchange(Context& context, const Channel& channel, const HostKeys& rows,
                         const HostKeys& ranks)
    : channel_(channel) {
  HostKeys sorted(rows.size());
  const PerRank exported = sort_by_rank(
      channel.ranks, rows.size(), [&](std::size_t k) { return ranks[k]; },
      [&](std::size_t k, std::size_t place) { sorted[place] = rows[k]; });
  rows_ = arrival_rows_ = uploaded(context, sorted);
  from_owners_ = {peers_of(exported), peers_of(channel.ranks.receive_counts(exported))};
  to_owners_ = {from_owners_.from, from_owners_.to};
}

void RowExchange::order_by(Context& context, const HostKeys& numbers, const HostKeys& rows) {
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
  rows_ = uploaded(context, order);
}

Transfer RowExchange::send(Context& context, const ConstTensor& items, int index_rank,
                           const RowForm& form, const char* operand) const {
  const ConstTensor leaving =
      positions_ ? gathered_rows(context, as_list(context, items, index_rank), *positions_)
                 : as_list(context, buffered_copy(context, items), index_rank);
  return transfer_of(context, channel_, to_owners_, leaving, form, operand);
}

ConstTensor RowExchange::in_order(Context& context, const ConstTensor& arrived) const {
  return order_ ? gathered_rows(context, arrived, *order_) : arrived;
}

HostKeys RowExchange::send(Context& context, const HostKeys& items) const {
  Transfer transfer = send(context, uploaded(context, items), 1);
  channel_.ranks.check_for_failures();
  transfer.run(Runtime::of(context));
  return downloaded(context, in_order(context, transfer.arriving()));
}

Transfer RowExchange::send_back(Context& context, const ConstTensor& items) const {
  if (!order_) return transfer_of(context, channel_, from_owners_, items, {}, "");
  const Tensor by_rank = buffer_for_rows(context, items, order_->size());
  index_reduce(context, by_rank, 0, *order_, items, {.reduce = Reduce::assign});
  return transfer_of(context, channel_, from_owners_, by_rank, {}, "");
}

Halo::Halo(const Channel& channel, std::shared_ptr<const RowExchange> requests)
    : channel_(channel), requests_(std::move(requests)) {}

Halo::Halo(Context& context, const Channel& channel, const RowPartition& partition,
           const HostKeys& keys, std::shared_ptr<const RowExchange> known)
    : channel_(channel) {
  const HostKeys distinct = distinct_keys(keys);
  const bool has_repeats =
      std::ssize(distinct) + std::count(keys.begin(), keys.end(), no_key) < std::ssize(keys);
  const HostKeys& requested = has_repeats ? distinct : keys;
  requests_ = known && !channel.ranks.holds_on_any(has_repeats)
                  ? std::move(known)
                  : std::make_shared<RowExchange>(context, channel, partition, requested);
  if (!has_repeats && !requests_->positions()) return;

  HostKeys slots(requested.size(), no_key);
  int64_t slot = 0;
  for (const int64_t position :
       downloaded(context, or_identity(context, requests_->positions(), size())))
    slots[static_cast<std::size_t>(position)] = slot++;
  if (has_repeats) {
    const HostKeys of_distinct = std::exchange(slots, keys);
    for (int64_t& key : slots) {
      if (key == no_key) continue;
      const auto found = std::lower_bound(distinct.begin(), distinct.end(), key);
      key = of_distinct[static_cast<std::size_t>(found - distinct.begin())];
    }
  }
  slots_ = uploaded(context, slots);
}

Transfer Halo::fetch(Context& context, const ConstTensor& own_rows, const RowForm& form,
                     const char* operand, const GatherOptions& options,
                     const std::optional<Tensor>& target) const {
  const Tensor leaving = gathered_rows(context, own_rows, requests_->arrival_rows(), options);
  if (!target) return transfer_of(context, channel_, route(), leaving, form, operand);
  const Shape shape = with_row_count(own_rows.shape(), size());
  return {Runtime::of(context),
          channel_,
          route(),
          leaving,
          restrided(*target, shape, row_major_strides(shape)),
          form,
          operand};
}

}  // namespace strew::detail

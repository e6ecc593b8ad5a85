#include "ops/distributed/partial_sums.hpp"

#include <algorithm>

#include "ops/core/layout.hpp"
#include "ops/selection/scratch.hpp"

namespace strew::detail {
namespace {

/// The contributions in a send or receive buffer, grouped by peer and then by row, in CSR form.
struct RowsByPeer {
  Peers peers;  ///< with the number of groups of each
  HostKeys rows;
  HostKeys starts;
  HostKeys items;

  /// Leaves out the items that stay on this rank, unless their row is among `shared`.
  RowsByPeer(const Peers& of_items, const HostKeys& item_rows, int rank, const HostKeys& shared) {
    for (int64_t first = 0; const Peer& peer : of_items) {
      std::vector<std::pair<int64_t, int64_t>> kept;
      for (int64_t item = first; item < first + peer.rows; ++item) {
        const int64_t row = item_rows.data()[item];
        if (peer.rank != rank || std::binary_search(shared.begin(), shared.end(), row))
          kept.emplace_back(row, item);
      }
      std::sort(kept.begin(), kept.end());
      const int64_t before = std::ssize(rows);
      for (const auto& [row, item] : kept) {
        if (std::ssize(rows) == before || rows.back() != row) {
          rows.push_back(row);
          starts.push_back(std::ssize(items));
        }
        items.push_back(item);
      }
      peers.push_back({peer.rank, std::ssize(rows) - before});
      first += peer.rows;
    }
    starts.push_back(std::ssize(items));
  }
};

void sum_lists(Runtime& runtime, const Groups& groups, const Tensor& to, const ConstTensor& from,
               Reduction reduction, const PartialSumOptions& options) {
  reduction.order = Order::exact;
  sum_groups_exactly(runtime, by_rows(groups, to.shape()[0], from.shape()), to, from, reduction,
                     options);
}

}  // namespace

PartialSumPlan::Lists::Lists(Context& context, HostKeys starts, const HostKeys& members)
    : begin(uploaded(context, starts)), order(uploaded(context, members)) {
  std::adjacent_difference(starts.begin(), starts.end(), starts.begin());
  groups = {.begin = Positions::of(begin),
            .order = Positions::of(order),
            .count = std::ssize(starts) - 1,
            .members = std::ssize(members),
            .longest = *std::max_element(starts.begin(), starts.end())};
}

PartialSumPlan::PartialSumPlan(Context& context, const Channel& channel,
                               const RowExchange& exchange, const HostKeys& sent_rows,
                               int64_t key_count, int64_t owned)
    : channel_(channel) {
  const int rank = channel.ranks.rank();
  const Route& route = exchange.to_owners();
  const HostKeys arrived = downloaded(context, exchange.arrival_rows());
  const auto [first_arrival, last_arrival] = own_rows(route.from, rank);
  HostKeys shared(arrived.begin(), arrived.begin() + first_arrival);
  shared.insert(shared.end(), arrived.begin() + last_arrival, arrived.end());
  shared = distinct_keys(std::move(shared));

  const HostKeys positions =
      downloaded(context, or_identity(context, exchange.positions(), key_count));
  HostKeys interior(static_cast<std::size_t>(key_count), no_key);
  const auto [first_sent, last_sent] = own_rows(route.to, rank);
  for (int64_t item = first_sent; item < last_sent; ++item)
    interior.data()[positions.data()[item]] = sent_rows.data()[item];
  RowsByPeer mine(route.to, sent_rows, rank, shared);
  for (int64_t& item : mine.items) interior.data()[item = positions.data()[item]] = no_key;
  leaving_ = {context, mine.starts, mine.items};
  interior_.emplace(context, uploaded(context, interior), owned,
                    PlanOptions{.bounds = Bounds::skip, .use = PlanUse::reduce});

  const RowsByPeer theirs(route.from, arrived, rank, shared);
  plan_arrivals(context, theirs.rows, theirs.starts);
  route_ = {mine.peers, theirs.peers};
}

void PartialSumPlan::plan_arrivals(Context& context, const HostKeys& rows, const HostKeys& starts) {
  HostKeys keys;
  HostKeys contributions;
  HostKeys first_parts;
  HostKeys parts;
  for (const auto& [row, sum] : sorted_with_positions(rows)) {
    if (keys.empty() || keys.back() != row) {
      keys.push_back(row);
      contributions.push_back(0);
      first_parts.push_back(std::ssize(parts));
    }
    contributions.back() += starts.data()[sum + 1] - starts.data()[sum];
    for (int part = 0; part < PartialSumOptions::parts; ++part)
      parts.push_back(sum * PartialSumOptions::parts + part);
  }
  first_parts.push_back(std::ssize(parts));
  arriving_ = {context, first_parts, parts};
  rows_ = uploaded(context, keys);
  arriving_.groups.key = Positions::of(rows_);
  contributions_ = uploaded(context, contributions);
}

PartialSumPlan::Packed PartialSumPlan::pack(Context& context, const ConstTensor& src) const {
  Runtime& runtime = Runtime::of(context);
  const Shape shape = with_row_count(src.shape(), leaving_.groups.count);
  const int64_t width = element_count(with_row_count(shape, 1));
  const Tensor partial =
      scratch_tensor(runtime, is_complex(src.dtype()) ? DType::complex128 : DType::float64,
                     {shape[0], PartialSumOptions::parts * width});
  int* const overflowed = runtime.scratch_zero<int>();
  sum_lists(runtime, leaving_.groups,
            restrided(partial, shape,
                      with_row_count(row_major_strides(shape), PartialSumOptions::parts * width)),
            src, {Reduce::sum, InitialValue::none}, {overflowed, width});
  return {transfer_of(context, channel_, route_, partial, {}, ""), runtime.fetch(overflowed) != 0};
}

void PartialSumPlan::reduce(Context& context, const Tensor& table, const ConstTensor& src,
                            const Reduction& reduction, Transfer& transfer) const {
  Runtime& runtime = Runtime::of(context);
  transfer.start(runtime);
  if (reduction.clears_empty) {
    interior_->gather_backward(context, table, src, {.order = Order::exact});
  } else {
    interior_->reduce(
        context, table, src,
        {reduction.reduce, reduction.own == InitialValue::self, std::nullopt, Order::exact});
  }
  transfer.finish(runtime);
  const Shape arrived = with_row_count(table.shape(), arriving_.groups.members);
  sum_lists(runtime, arriving_.groups, table,
            restrided(transfer.arriving(), arrived, row_major_strides(arrived)), reduction,
            {.contributions = static_cast<const int64_t*>(contributions_.data())});
}

}  // namespace strew::detail

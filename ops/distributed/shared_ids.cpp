#include "ops/distributed/shared_ids.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "ops/core/layout.hpp"
#include "ops/distributed/sum_transfer.hpp"
#include "ops/lowering/lowering.hpp"
#include "ops/selection/scratch.hpp"

namespace strew::detail {
namespace {

/// A record that `rank` has `entries` entries with this ID.
struct Holding {
  int64_t id;
  int64_t rank;
  int64_t entries;
};

/// A destination rank, and the holding to send to it.
using Message = std::pair<int64_t, Holding>;

std::vector<Holding> exchange_holdings(Runtime& runtime, Ranks& ranks,
                                       std::vector<Message> messages) {
  std::stable_sort(messages.begin(), messages.end(),
                   [](const Message& a, const Message& b) { return a.first < b.first; });
  PerRank sent(static_cast<std::size_t>(ranks.size()));
  std::vector<Holding> leaving;
  for (const auto& [rank, holding] : messages) {
    ++sent[static_cast<std::size_t>(rank)];
    leaving.push_back(holding);
  }
  const PerRank received = ranks.receive_counts(sent);
  std::vector<Holding> arrived(static_cast<std::size_t>(sum_of(received)));
  exchange_rows(runtime, ranks, {peers_of(sent), peers_of(received)},
                host_rows(leaving.data(), std::ssize(leaving), bytes_of<Holding>),
                host_rows(arrived.data(), std::ssize(arrived), bytes_of<Holding>));
  return arrived;
}

/// The other ranks' holdings of this rank's IDs, sorted by rank and then by ID. This is a
/// rendezvous: each holding goes to a rank chosen by a hash of its ID, which tells every holder of
/// that ID about the others.
std::vector<Holding> holdings_elsewhere(Runtime& runtime, Ranks& ranks,
                                        const std::vector<Holding>& mine) {
  std::vector<Message> messages;
  for (const Holding& holding : mine) {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    const std::uint64_t hash = static_cast<std::uint64_t>(holding.id) * golden_ratio >> 32;
    messages.emplace_back(hash * static_cast<std::uint64_t>(ranks.size()) >> 32, holding);
  }
  std::vector<Holding> met = exchange_holdings(runtime, ranks, std::exchange(messages, {}));
  std::sort(met.begin(), met.end(), [](auto& a, auto& b) { return a.id < b.id; });
  for (auto one = met.begin(); one != met.end(); ++one) {
    for (auto other = one + 1; other != met.end() && other->id == one->id; ++other) {
      messages.emplace_back(one->rank, *other);
      messages.emplace_back(other->rank, *one);
    }
  }
  std::vector<Holding> others = exchange_holdings(runtime, ranks, std::move(messages));
  std::sort(others.begin(), others.end(),
            [](auto& a, auto& b) { return std::tie(a.rank, a.id) < std::tie(b.rank, b.id); });
  return others;
}

/// IDs are only compared for equality, so a uint64 is reinterpreted as int64, which cannot
/// overflow.
HostKeys ids_on_host(Context& context, const ConstTensor& ids) {
  if (ids.dtype() != DType::uint64) return downloaded(context, ids);
  return downloaded(context, {ids.data(), DType::int64, ids.shape(), ids.strides(), ids.memory()});
}

/// Adds this rank's own holdings of the IDs that others have too, in their place by rank.
std::vector<Holding> with_own_holdings(std::vector<Holding> others,
                                       const std::vector<Holding>& mine, int rank) {
  HostKeys shared;
  for (const Holding& other : others) shared.push_back(other.id);
  std::sort(shared.begin(), shared.end());
  std::vector<Holding> own;
  std::copy_if(mine.begin(), mine.end(), std::back_inserter(own), [&](const Holding& holding) {
    return std::binary_search(shared.begin(), shared.end(), holding.id);
  });
  const auto higher = std::partition_point(others.begin(), others.end(),
                                           [&](const Holding& other) { return other.rank < rank; });
  others.insert(higher, own.begin(), own.end());
  return others;
}

}  // namespace

SharedIds::SharedIds(Context& context, const Communicator& communicator, const ConstTensor& ids)
    : call_("SharedIdPlan", communicator), shape_(ids.shape()) {
  call_.run([&] {
    Ranks& ranks = call_.ranks();
    const Call checked(context);
    require_integers(ids, {"ids"});
    const auto entries = sorted_with_positions(ids_on_host(context, checked.source(ids, {"ids"})));
    std::vector<Holding> mine;
    HostKeys slots(entries.size());  // for now, the position of the ID's first entry
    for (int64_t first = 0; const auto& [id, position] : entries) {
      if (mine.empty() || mine.back().id != id) {
        mine.push_back({id, ranks.rank(), 0});
        first = position;
      }
      ++mine.back().entries;
      slots[static_cast<std::size_t>(position)] = first;
    }
    // IDs are numbered as they appear, so that entries that lie close together have close slots.
    int64_t count = 0;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const auto first = static_cast<std::size_t>(slots[i]);
      slots[i] = first == i ? count++ : slots[first];
    }

    HostKeys leaving;
    HostKeys arrival_slots;
    PerRank sent(static_cast<std::size_t>(ranks.size()));
    PerRank received(sent.size());
    for (const Holding& other : with_own_holdings(
             holdings_elsewhere(checked.runtime(), ranks, mine), mine, ranks.rank())) {
      auto entry =
          std::lower_bound(entries.begin(), entries.end(), std::pair{other.id, int64_t{0}});
      arrival_slots.insert(arrival_slots.end(), static_cast<std::size_t>(other.entries),
                           slots[static_cast<std::size_t>(entry->second)]);
      received[static_cast<std::size_t>(other.rank)] += other.entries;
      for (; entry != entries.end() && entry->first == other.id; ++entry) {
        leaving.push_back(entry->second);
        ++sent[static_cast<std::size_t>(other.rank)];
      }
    }
    route_ = {peers_of(sent), peers_of(received)};
    leaving_ = uploaded(context, leaving);
    slots_ = uploaded(context, slots);
    arrival_slots_ = uploaded(context, arrival_slots);
    own_.emplace(context, restrided(slots_, shape_, row_major_strides(shape_)), count);
    arrived_.emplace(context, arrival_slots_, count, PlanOptions{.use = PlanUse::reduce});
  });
}

void SharedIds::require_entries(const ConstTensor& values, const char* operand) const {
  if (values.rank() < shape_.rank() ||
      !std::equal(shape_.begin(), shape_.end(), values.shape().begin())) {
    reject(operand, " has shape ", values.shape(), ", which must begin with that of ids, ", shape_);
  }
}

void SharedIds::reduce(Context& context, const Tensor& values, Reduce reduce, Order order) const {
  call_.run([&] {
    const Call call(context, values, "values", Elements::any);
    check_reduction(values.dtype(), reduce, order);
    require_entries(values, "values");
    require_reachable_plan(call.runtime(), slots_);
    const Tensor leaving =
        gathered_rows(context, as_list(context, values, shape_.rank()), leaving_);
    const RowForm form = RowForm::of(leaving, variant_of(CallKind::reduce, reduce, order));
    Transfer transfer = transfer_of(context, call_.channel(), route_, leaving, form, "values");
    const Tensor results = buffer_for_rows(context, leaving, own_->extent());
    call_.agree_finally(form, "values");

    // With Order::any, the ranks that share an ID could end with different results.
    const ScatterOptions options{.reduce = reduce,
                                 .include_self = false,
                                 .order = order == Order::any ? Order::fixed : order};
    transfer.start(call.runtime());
    own_->reduce(context, results, values, options);
    transfer.finish(call.runtime());
    arrived_->reduce(context, results, transfer.arriving(), options);  // replaces the shared ones
    own_->gather(context, values, results);
  });
}

SharedIds::Heads::Heads(Context& context, const HostKeys& slots, const HostKeys& arrival_slots,
                        const Peers& senders, int rank) {
  HostKeys heads;  // of each slot; slots are numbered as they appear
  HostKeys places(slots.size(), no_key);
  HostKeys others;
  HostKeys their_heads;
  HostKeys with_followers;
  HostKeys their_places;
  for (int64_t entry = 0; entry < std::ssize(slots); ++entry) {
    const auto slot = static_cast<std::size_t>(slots.data()[entry]);
    if (slot == heads.size()) {
      heads.push_back(entry);
      continue;
    }
    if (places[slot] == no_key) {
      places[slot] = std::ssize(with_followers);
      with_followers.push_back(heads[slot]);
    }
    others.push_back(entry);
    their_heads.push_back(heads[slot]);
    their_places.push_back(places[slot]);
  }
  followers = uploaded(context, others);
  follower_heads = uploaded(context, their_heads);
  heads_with_followers = uploaded(context, with_followers);
  follower_head_places = uploaded(context, their_places);

  HostKeys arrivals;
  HostKeys destinations;
  for (int64_t row = 0; const Peer& peer : senders) {
    for (const int64_t last = row + peer.rows; row < last; ++row) {
      if (peer.rank == rank) continue;
      arrivals.push_back(row);
      destinations.push_back(heads.data()[arrival_slots.data()[row]]);
    }
  }
  foreign_arrivals = uploaded(context, arrivals);
  arrival_heads = uploaded(context, destinations);
}

/// Each head collects the sums of all other entries with its ID. Each follower then adds its head's
/// total and subtracts its own sum. So an entry whose ID is unique costs nothing.
void SharedIds::contribute(Context& context, const Tensor& view,
                           const AccumulatorHandle& sums) const {
  Runtime& runtime = Runtime::of(context);
  const auto leaving = [&](const AccumulatorState& state) {
    require_entries(view, "the View");
    require_reachable_plan(runtime, slots_);
    if (!heads_) {
      heads_.emplace(context, downloaded(context, slots_), downloaded(context, arrival_slots_),
                     route_.from, call_.ranks().rank());
    }
    return select_rows(state.rows(shape_.rank()), leaving_);
  };
  const auto add = [&](AccumulatorState& state, const UnroundedRows& arrived) {
    const auto rows = [&](const ConstTensor& list) {
      return select_rows(state.rows(shape_.rank()), list);
    };
    const BufferedSums own = BufferedSums::read(context, state, rows(heads_->followers));
    state.add(runtime, rows(heads_->follower_heads), own.sums);
    state.add(runtime, rows(heads_->arrival_heads), arrived,
              Positions::of(heads_->foreign_arrivals));
    state.flush(runtime);
    const BufferedSums totals =
        BufferedSums::read(context, state, rows(heads_->heads_with_followers));
    state.add(runtime, rows(heads_->followers), own.sums, {}, -1);
    state.add(runtime, rows(heads_->followers), totals.sums,
              Positions::of(heads_->follower_head_places));
  };
  contribute_over_ranks(context, call_, route_, view, sums, {leaving, add, shape_.rank()});
}

}  // namespace strew::detail

#include "ops/distributed/shared_ids.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "framework/core/layout.hpp"
#include "ops/distributed/row_exchange.hpp"
#include "ops/lowering/lowering.hpp"
#include "ops/selection/scratch.hpp"

namespace strew::detail {
namespace {

/// Says that a rank has so many entries of an ID.
struct Holding {
  int64_t id;
  int64_t rank;
  int64_t entries;
};

/// A holding, and the rank to tell of it.
using Letter = std::pair<int64_t, Holding>;

std::vector<Holding> delivered(Ranks& ranks, std::vector<Letter> letters) {
  std::stable_sort(letters.begin(), letters.end(),
                   [](const Letter& a, const Letter& b) { return a.first < b.first; });
  PerRank sent(static_cast<std::size_t>(ranks.size()));
  std::vector<Holding> leaving;
  for (const auto& [rank, holding] : letters) {
    ++sent[static_cast<std::size_t>(rank)];
    leaving.push_back(holding);
  }
  const PerRank received = ranks.receive_counts(sent);
  std::vector<Holding> arrived(static_cast<std::size_t>(sum_of(received)));
  ranks.exchange(leaving.data(), sent, arrived.data(), received, bytes_of<Holding>);
  return arrived;
}

/// The other ranks' holdings of this rank's IDs, by rank and then by ID. All who hold an ID meet at
/// a rank that a hash of it names, which introduces them to each other.
std::vector<Holding> holdings_elsewhere(Ranks& ranks, const std::vector<Holding>& mine) {
  std::vector<Letter> letters;
  for (const Holding& holding : mine) {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    const std::uint64_t hash = static_cast<std::uint64_t>(holding.id) * golden_ratio >> 32;
    letters.emplace_back(hash * static_cast<std::uint64_t>(ranks.size()) >> 32, holding);
  }
  std::vector<Holding> met = delivered(ranks, std::exchange(letters, {}));
  std::sort(met.begin(), met.end(), [](auto& a, auto& b) { return a.id < b.id; });
  for (auto one = met.begin(); one != met.end(); ++one) {
    for (auto other = one + 1; other != met.end() && other->id == one->id; ++other) {
      letters.emplace_back(one->rank, *other);
      letters.emplace_back(other->rank, *one);
    }
  }
  std::vector<Holding> others = delivered(ranks, std::move(letters));
  std::sort(others.begin(), others.end(),
            [](auto& a, auto& b) { return std::tie(a.rank, a.id) < std::tie(b.rank, b.id); });
  return others;
}

/// An ID is a name, so one of uint64 keeps its bits.
HostKeys ids_on_host(Context& context, const ConstTensor& ids) {
  if (ids.dtype() != DType::uint64) return downloaded(context, ids);
  return downloaded(context, {ids.data(), DType::int64, ids.shape(), ids.strides(), ids.memory()});
}

Tensor rows_of(const Tensor& table, int64_t first, int64_t count) {
  return restrided(table, with_row_count(table.shape(), count), table.strides(),
                   first * table.strides()[0]);
}

}  // namespace

SharedIds::SharedIds(Context& context, DistributedCall call, const ConstTensor& ids)
    : call_(std::move(call)),
      shape_(ids.shape()),
      sent_(static_cast<std::size_t>(call_.ranks->size())),
      received_(sent_) {
  call_.run([&] {
    Ranks& ranks = *call_.ranks;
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
    HostKeys lower;
    HostKeys higher;
    for (const Holding& other : holdings_elsewhere(ranks, mine)) {
      auto entry =
          std::lower_bound(entries.begin(), entries.end(), std::pair{other.id, int64_t{0}});
      HostKeys& side = other.rank < ranks.rank() ? lower : higher;
      side.insert(side.end(), static_cast<std::size_t>(other.entries),
                  slots[static_cast<std::size_t>(entry->second)]);
      received_[static_cast<std::size_t>(other.rank)] += other.entries;
      for (; entry != entries.end() && entry->first == other.id; ++entry) {
        leaving.push_back(entry->second);
        ++sent_[static_cast<std::size_t>(other.rank)];
      }
    }
    leaving_ = uploaded(context, leaving);
    own_.emplace(context, restrided(uploaded(context, slots), shape_, row_major_strides(shape_)),
                 count, PlanOptions{.use = PlanUse::gather});
    lower.insert(lower.end(), slots.begin(), slots.end());
    lower.insert(lower.end(), higher.begin(), higher.end());
    all_.emplace(context, uploaded(context, lower), count, PlanOptions{.use = PlanUse::reduce});
  });
}

void SharedIds::reduce(Context& context, const Tensor& values, Reduce reduce, Order order) const {
  call_.run([&] {
    Ranks& ranks = *call_.ranks;
    const Call call(context, values, "values");
    Runtime& runtime = call.runtime();
    check_reduction(values.dtype(), reduce, order);
    if (values.rank() < shape_.rank() ||
        !std::equal(shape_.begin(), shape_.end(), values.shape().begin()))
      reject("values has shape ", values.shape(), ", which must begin with that of ids, ", shape_);
    Shape row{1};
    for (int dim = shape_.rank(); dim < values.rank(); ++dim) row.push_back(values.shape()[dim]);
    call_.require_same_rows("values", values.dtype(), row, variant_of(reduce, order));

    const int64_t own_count = element_count(shape_);
    const int64_t lower =
        std::accumulate(received_.begin(), received_.begin() + ranks.rank(), int64_t{0});
    const int64_t higher = sum_of(received_) - lower;
    const auto new_rows = [&](int64_t count) {
      return scratch_tensor(runtime, values.dtype(), with_row_count(row, count));
    };
    const Tensor all = new_rows(lower + own_count + higher);
    const Tensor own = rows_of(all, lower, own_count);
    copy_elements(runtime, restrided(own, values.shape(), row_major_strides(values.shape())),
                  values);
    const Tensor arrived =
        exchanged(context, ranks, picked(context, own, leaving_), sent_, received_);
    copy_elements(runtime, rows_of(all, 0, lower), rows_of(arrived, 0, lower));
    copy_elements(runtime, rows_of(all, lower + own_count, higher),
                  rows_of(arrived, lower, higher));

    const Tensor results = new_rows(own_->extent());
    // In any order, the ranks that share an ID could end with different results.
    all_->reduce(context, results, all,
                 {.reduce = reduce,
                  .include_self = false,
                  .order = order == Order::any ? Order::fixed : order});
    own_->gather(context, values, results);
  });
}

}  // namespace strew::detail

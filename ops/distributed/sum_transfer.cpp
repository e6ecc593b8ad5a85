#include "ops/distributed/sum_transfer.hpp"

#include <cstring>

#include "ops/core/layout.hpp"

namespace strew::detail {
namespace {

/// Packs each peer's ExtraTerms into a note, with element numbers relative to that peer's first
/// row.
std::vector<std::string> notes_of(const BufferedSums& leaving, const Peers& peers) {
  const std::vector<ExtraTerm>& extras = leaving.sums.extras;
  std::vector<std::string> notes;
  auto next = extras.begin();
  for (int64_t first = 0; !extras.empty() && notes.size() < peers.size();) {
    const int64_t last = first + peers[notes.size()].rows * leaving.pairs.shape()[1];
    std::string& note = notes.emplace_back();
    for (; next != extras.end() && next->element < last; ++next) {
      const ExtraTerm extra{next->element - first, next->value, next->copies};
      note.append(reinterpret_cast<const char*>(&extra), sizeof extra);
    }
    first = last;
  }
  return notes;
}

std::vector<ExtraTerm> extras_in(const std::vector<std::string>& notes, const Peers& peers,
                                 int64_t width) {
  std::vector<ExtraTerm> extras;
  int64_t first = 0;
  for (std::size_t i = 0; i < notes.size(); first += peers[i++].rows * width) {
    for (std::size_t at = 0; at < notes[i].size(); at += sizeof(ExtraTerm)) {
      std::memcpy(&extras.emplace_back(), &notes[i][at], sizeof(ExtraTerm));
      extras.back().element += first;
    }
  }
  return extras;
}

RowForm form_of(const Tensor& view, int row_rank, double resolution) {
  RowForm form{
      {1}, view.element_bytes(), resolution, variant_of(CallKind::contribute), view.dtype()};
  for (int dim = row_rank; dim < view.rank(); ++dim) form.row.push_back(view.shape()[dim]);
  return form;
}

}  // namespace

BufferedSums BufferedSums::read(Context& context, const AccumulatorState& state,
                                const CellRows& rows) {
  static_assert(sizeof(SumPair) == sizeof(std::complex<double>));
  const Tensor pairs = buffer_for_rows(
      context, meta_tensor(DType::complex128, {1, rows.columns.size()}), rows.count);
  BufferedSums read{pairs, {static_cast<SumPair*>(pairs.data())}};
  state.read(Runtime::of(context), rows, read.sums);
  return read;
}

CellRows select_rows(CellRows all, const ConstTensor& list) {
  all.count = list.size();
  all.list = Positions::of(list);
  return all;
}

void contribute_over_ranks(Context& context, const DistributedCall& call, const Route& route,
                           const Tensor& view, const AccumulatorHandle& handle,
                           const ContributeSteps& steps) {
  as_operator(call.name, [&] {
    Runtime& runtime = Runtime::of(context);
    try {
      auto [transfer, notes] = call.prepare_or_fail(route, [&] {
        AccumulatorState& state = handle.state();
        const Call checked(context, view, "the View");
        state.require_suits(view);
        const CellRows rows = steps.leaving(state);
        state.flush(runtime);
        const BufferedSums leaving = BufferedSums::read(context, state, rows);
        return std::pair(transfer_of(context, call.channel(), route, leaving.pairs,
                                     form_of(view, steps.row_rank, state.resolution()), "the View"),
                         notes_of(leaving, route.to));
      });
      transfer.start(runtime, std::move(notes));
      const Tensor& pairs = transfer.arriving();
      steps.add(handle.state(),
                {static_cast<SumPair*>(pairs.data()),
                 extras_in(transfer.finish(runtime), route.from, pairs.shape()[1])});
      handle.state().contribute(context, view, false, steps.ghost_rows);
    } catch (const std::exception&) {
      // Other ranks may have some of its sums already, so a second try would count them twice.
      if (handle.has_state()) handle.state().abandon(context);
      throw;
    }
  });
}

}  // namespace strew::detail

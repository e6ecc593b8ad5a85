// The gradients of the members themselves.

#include "ops/kernels/derivatives.hpp"

namespace strew::detail {
namespace {

template <class Widening, class Rule>
struct WriteShares {
  using Value = typename Widening::Value;
  using Real = typename Widening::Wide;

  const void* summaries;
  bool writes_wide;
  bool pays_own;

  STREW_INLINE void operator()(const Lists& lists, const ListRun& run, const Patch& patch) const {
    const ListOffsets row = destination_of(lists, run.group, patch.at);
    const ListOffsets step = lists.columns.step;
    Shares<Widening, Rule> shares{
        static_cast<const Value*>(lists.grad) + row.grad,
        nullptr,
        summaries_of<Rule, Real>(summaries, lists, run.group, patch.point),
        step.grad,
        step.own,
        1,
        divisor_of<Real>(lists.reduce, run.length, false)};
    if (lists.own_out != nullptr && run.item == 0) {
      Value* const out = static_cast<Value*>(lists.own_out) + row.own_out;
      if (Rule::has_summary && pays_own)
        shares.values = static_cast<const Value*>(lists.own) + row.own;
      for (int64_t c = 0; c < patch.size; ++c) {
        out[c * step.own_out] = pays_own ? Widening::narrow(shares(c)) : Value{};
      }
    }
    if (lists.src_out == nullptr) return;
    shares.value_step = step.src;
    if constexpr (!std::is_same_v<Value, Real>) {
      if (writes_wide) return write_members<RealWidening<Real>>(lists, run, patch, shares);
    }
    write_members<Widening>(lists, run, patch, shares);
  }

  template <class Output>
  STREW_INLINE static void write_members(const Lists& lists, const ListRun& run, const Patch& patch,
                                         Shares<Widening, Rule> shares) {
    auto* const src_out = static_cast<typename Output::Value*>(lists.src_out);
    const auto* const src = static_cast<const Value*>(lists.src);
    const int64_t step = lists.columns.step.src_out;
    for (int64_t member = run.members.first; member < run.members.last; ++member) {
      prefetch_member(lists, src_out, &ListOffsets::src_out, patch, member);
      if (Rule::has_summary) prefetch_member(lists, src, &ListOffsets::src, patch, member);
      const ListOffsets at = source_of(lists, member, patch.at);
      shares.values = src + at.src;
      shares.divisor = divisor_of<Real>(lists.reduce, run.length, member == run.list.last - 1);
      auto* const out = src_out + at.src_out;
      for (int64_t c = 0; c < patch.size; ++c) out[c * step] = Output::narrow(shares(c));
    }
  }
};

}  // namespace

void write_shares(Runtime& runtime, const Lists& lists, const void* summaries, bool writes_wide,
                  const Choice& choice) {
  with_rule(lists, [&](auto widening, auto rule) {
    visit_runs(
        runtime, "strew::write_shares", lists,
        WriteShares<decltype(widening), decltype(rule)>{summaries, writes_wide, lists.has_own},
        choice);
  });
}

void write_mean_shares(Runtime& runtime, const Lists& lists, const Choice& choice) {
  with_real_widening(lists.dtype, [&](auto widening) {
    visit_runs(runtime, "strew::write_shares", lists,
               WriteShares<decltype(widening), LinearRule>{nullptr, false, true}, choice);
  });
}

}  // namespace strew::detail

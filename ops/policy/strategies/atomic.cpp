// `atomic`: the lanes of a GPU update the destination atomically, in no particular order.

#include "ops/policy/strategies/rules.hpp"

namespace strew::detail {
namespace atomic {

static std::string_view why_illegal(const Features& f) {
  if (!f.has_atomic) {
    return "it needs elements of 32 or 64 bits, and is for an integer sum, amin or amax with "
           "include_self; with order = exact or any for such a real sum too, and with order = any "
           "for assign";
  }
  // An exact sum has a cell for each key, so the keys between the rows would waste memory.
  if (f.is_exact() && !f.every_key_is_a_row)
    return "for an exact sum, the rows that the indices can reach must be evenly spaced";
  return f.source == Spacing::even ? "" : "it needs rows that are evenly spaced in the source";
}

static std::string_view preference(const Workload& work) {
  const Features& f = work.f;
  if (f.is_grouped() || f.skew >= Skew::hot || f.looks_sorted ||
      f.count > f.extent * threshold::atomic_mean_list) {
    return {};
  }
  if (f.is_exact()) {
    // One sort would serve all slices that share the indices.
    const int64_t bytes = f.row_bytes() * (f.index_per_slice ? 1 : f.slices);
    const bool pays = bytes <= threshold::exact_atomic_row_bytes &&
                      f.extent * bytes <= f.count * threshold::exact_atomic_table_bytes;
    return pays ? "short rows cost less to add to exact cells than to sort" : "";
  }
  if (f.count < threshold::many_indices)
    return "few indices whose order is free are not worth sorting";
  if (f.row_bytes() > threshold::short_row_bytes) return {};
  return "short rows whose order is free cost less to update than to sort";
}

}  // namespace atomic

const StrategyRules atomic_rules{atomic::why_illegal, atomic::preference,
                                 [](const Workload&, const Knobs&, Choice&) {}};

}  // namespace strew::detail

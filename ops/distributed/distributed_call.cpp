#include "ops/distributed/distributed_call.hpp"

#include <algorithm>

#include "ops/core/layout.hpp"
#include "ops/core/names.hpp"
#include "ops/selection/index_resolver.hpp"

namespace strew::detail {

DistributedCall::DistributedCall(const char* plan_name, const Communicator& communicator,
                                 const DistributedOptions& options)
    : name(plan_name),
      bounds(options.bounds.value_or(Bounds::strict)),
      use(options.use),
      ranks_(communicator.ranks().private_copy()),
      channel_{*ranks_, ranks_->next_plan_number()} {}

void DistributedCall::run(const std::function<void()>& body) const {
  ranks_->collectively([&] { as_operator(name, body); });
}

bool DistributedCall::agree(const RowForm& form, const char* operand, bool flag) const {
  const Poll poll = ranks_->poll({flag, form.fingerprint()});
  if (poll.are_fingerprints_equal) return poll.has_any_flag;
  if (const RowForm first = ranks_->of_first_rank(form); first != form)
    form.reject_unlike(first, operand, ranks_->rank(), 0);
  return ranks_->holds_on_any(flag);  // throws the error of a rank that differs
}

bool DistributedCall::agree_finally(const RowForm& form, const char* operand, bool flag) const {
  const bool has_any_flag = agree(form, operand, flag);
  ranks_->skip_final_check();
  return has_any_flag;
}

void DistributedCall::require_same_options() const {
  if (ranks_->of_first_rank(use) != use)
    reject("rank ", ranks_->rank(), " has another PlanUse than rank 0");
  if (const Bounds first = ranks_->of_first_rank(bounds); first != bounds) {
    reject("bounds is ", name_of(bounds), " on rank ", ranks_->rank(), ", but ", name_of(first),
           " on rank 0");
  }
}

HostKeys checked_keys(Context& context, const Index& index, const char* operand, int64_t extent,
                      std::optional<Bounds> bounds, int64_t first_row) {
  const Call call(context);
  Selection selection = select_slices(call, {extent}, 0, index, {operand});
  selection.axes.front().first_row = first_row;
  selection.axes.front().has_bounds_option = bounds.has_value();
  const CombinedKeys checked =
      IndexResolver(call.runtime(), selection, {1}, bounds).combined(false);
  const ConstTensor values = call.runtime().in_memory(
      checked.values.as_vector(call.runtime(), checked.count), Memory::host);
  const Positions on_host = Positions::of(values);
  HostKeys keys(static_cast<std::size_t>(checked.count));
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const int64_t key = on_host[static_cast<int64_t>(i)];
    keys[i] = key < extent ? key : no_key;
  }
  return keys;
}

HostKeys DistributedCall::keys_of(Context& context, const Index& index, const char* operand,
                                  int64_t extent) const {
  const PerRank rows = ranks_->allgather(index.values().rank() > 0 ? index.values().shape()[0] : 1);
  return checked_keys(context, index, operand, extent, bounds,
                      std::accumulate(rows.begin(), rows.begin() + ranks_->rank(), int64_t{0}));
}

std::optional<HostKeys> DistributedCall::numbers_for(
    Context& context, const Shape& index, const std::optional<ConstTensor>& numbers) const {
  if (!ranks_->poll({.fingerprint = numbers ? 1 : 0}).are_fingerprints_equal)
    reject("either all ranks give numbers, or none");
  if (!numbers) return std::nullopt;
  require_integers(*numbers, {"numbers"});
  require_shape(*numbers, "numbers", index);
  return downloaded(context, *numbers);
}

void DistributedCall::require_rows(const ConstTensor& table, const char* operand,
                                   int64_t owned) const {
  if (table.rank() == 0 || table.shape()[0] != owned) {
    reject(operand, " has shape ", table.shape(), " on rank ", ranks_->rank(), ", which owns ",
           owned, " rows");
  }
}

void require_sum(Reduce reduce) {
  if (reduce != Reduce::sum)
    reject("only a sum has distributed gradients, and reduce is ", name_of(reduce));
}

void refuse_winners(const Winners& winners) {
  if (winners.tensor()) reject("a distributed call has no winners");
}

Shape with_row_count(Shape table, int64_t rows) {
  table[0] = rows;
  return table;
}

}  // namespace strew::detail

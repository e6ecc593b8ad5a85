#include "ops/distributed/distributed_edges.hpp"

#include "ops/core/copy.hpp"
#include "ops/core/layout.hpp"
#include "ops/lowering/lower_gradients.hpp"
#include "ops/lowering/lowering.hpp"
#include "ops/selection/scratch.hpp"

namespace strew::detail {

DistributedEdges::Side::Side(Context& context, const Channel& channel, const End& near,
                             const End& far, const std::optional<HostKeys>& numbers)
    : edges(context, channel, near.partition, near.keys, numbers),
      far_rows(context, channel, far.partition, edges.send(context, far.keys)),
      far_slots(or_identity(context, far_rows.slots(), far_rows.size())) {}

DistributedEdges::DistributedEdges(Context& context, const Communicator& communicator,
                                   const Index& index, const RowRange& owned,
                                   const Index& src_index, const RowRange& src_owned,
                                   const DistributedOptions& options)
    : call_("DistributedEdgePlan", communicator, options),
      owned_(owned.last - owned.first),
      src_owned_(src_owned.last - src_owned.first),
      shape_(index.values().shape()) {
  call_.run([&] {
    Ranks& ranks = call_.ranks();
    call_.require_same_options();
    if (call_.use == PlanUse::gather) reject("it has no gather, but the use is PlanUse::gather");
    require_shape(src_index.values(), "src_index", shape_);
    End to{{ranks, owned}, {}};
    End from{{ranks, src_owned}, {}};
    to.keys = call_.keys_of(context, index, "index", to.partition.extent());
    from.keys = call_.keys_of(context, src_index, "src_index", from.partition.extent());
    for (std::size_t i = 0; i < to.keys.size(); ++i) {
      if (to.keys[i] == no_key || from.keys[i] == no_key) to.keys[i] = from.keys[i] = no_key;
    }
    const auto numbers = call_.numbers_for(context, shape_, options.numbers);

    Side& forward = at_destinations_.emplace(context, call_.channel(), to, from, numbers);
    forward.plan.emplace(context, forward.edges.rows(), owned_, forward.far_slots,
                         forward.far_rows.size());
    if (call_.use == PlanUse::reduce) return;
    Side& backward = at_sources_.emplace(context, call_.channel(), from, to, numbers);
    backward.plan.emplace(context, backward.far_slots, backward.far_rows.size(),
                          backward.edges.rows(), src_owned_);
  });
}

void DistributedEdges::check(const ConstTensor& input, const ConstTensor& src,
                             FusedOptions& options) const {
  check_planned_bounds(call_.bounds, std::exchange(options.bounds, std::nullopt));
  call_.require_rows(input, "input", owned_);
  call_.require_rows(src, "src", src_owned_);
  require_shape(src, "src", with_row_count(input.shape(), src_owned_));
  if (options.weights) require_shape(*options.weights, "weights", shape_);
}

ConstTensor DistributedEdges::exchange(Context& context, const Call& call, const Side& side,
                                       const ConstTensor& table, FusedOptions& options,
                                       const std::function<void()>& agree) const {
  Runtime& runtime = call.runtime();
  require_reachable_plan(runtime, side.far_slots);
  Transfer rows = side.far_rows.fetch(context, table, {}, "");
  std::optional<Transfer> weights;
  if (options.weights)
    weights.emplace(
        side.edges.send(context, call.values(*options.weights, "weights"), shape_.rank()));
  agree();
  if (weights) weights->start(runtime);
  rows.run(runtime);
  if (weights) {
    weights->finish(runtime);
    options.weights = side.edges.in_order(context, weights->arriving());
  }
  return rows.arriving();
}

void DistributedEdges::reduce(Context& context, const Tensor& input, const ConstTensor& src,
                              FusedOptions options) const {
  call_.run([&] {
    const Call call(context, input, "input");
    check_reduction(input.dtype(), options.reduce, options.order);
    refuse_winners(options.winners);
    const Side& side = *at_destinations_;
    check(input, src, options);
    const RowForm form =
        RowForm::of(input, variant_of(CallKind::reduce, options.reduce, options.order,
                                      options.include_self, options.weights.has_value()));
    // An illegal forced strategy is found only when it runs, so that case keeps the final failure
    // check.
    const ConstTensor rows = exchange(context, call, side, call.values(src, "src"), options, [&] {
      if (!call_.agree(form, "input", options.strategy != Strategy::automatic))
        call_.ranks().skip_final_check();
    });
    side.plan->reduce(context, input, rows, options);
  });
}

void DistributedEdges::reduce_backward(Context& context, const Gradients& gradients,
                                       const ConstTensor& input, const ConstTensor& src,
                                       const ConstTensor& grad, FusedOptions options) const {
  call_.run([&] {
    check_planned_use(call_.use, PlanUse::all);
    Call call(context);
    call.differentiates(src, "src");
    call.writes_gradients(gradients, &input, &src, address_of(options.weights));
    require_sum(options.reduce);
    const Side& side = at_sources_.value();
    check(input, src, options);
    const ConstTensor rows = call.values(src, "src");
    const ConstTensor upstream = call.grad(grad, input.shape());
    if (gradients.input) {
      const Shape fetched = with_row_count(src.shape(), at_destinations_->far_rows.size());
      at_destinations_->plan->reduce_backward(context, {.input = gradients.input}, upstream,
                                              broadcast_zeros(call.runtime(), src.dtype(), fetched),
                                              upstream, {.include_self = options.include_self});
    }

    const RowForm form = RowForm::of(
        input, variant_of(CallKind::reduce_backward, options.order, options.include_self,
                          options.weights.has_value(), gradients.weights.has_value()));
    const ConstTensor far_grad =
        exchange(context, call, side, upstream, options, [&] { call_.agree(form, "input"); });
    Gradients here{.src = gradients.src};
    if (gradients.weights)
      here.weights = scratch_tensor(call.runtime(), src.dtype(), side.edges.rows().shape());
    side.plan->reduce_backward(context, here, far_grad, rows, far_grad, options);
    if (!gradients.weights) return;
    const Decision decision = call.runtime().decision;
    Transfer back = side.edges.send_back(context, *here.weights);
    call_.ranks().check_for_failures();
    back.run(call.runtime());
    if (const std::optional<ConstTensor>& positions = side.edges.positions()) {
      fill_with_zeros(call.runtime(), *gradients.weights);
      put(context, *gradients.weights, *positions, back.arriving());
    } else {
      copy_elements(call.runtime(), *gradients.weights,
                    restrided(back.arriving(), shape_, row_major_strides(shape_)));
    }
    call.runtime().decision = decision;
  });
}

}  // namespace strew::detail

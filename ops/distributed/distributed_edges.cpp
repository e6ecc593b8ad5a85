#include "ops/distributed/distributed_edges.hpp"

#include "framework/core/layout.hpp"
#include "ops/kernels/map/map.hpp"
#include "ops/lowering/lower_gradients.hpp"
#include "ops/lowering/lowering.hpp"
#include "ops/selection/scratch.hpp"

namespace strew::detail {

DistributedEdges::Side::Side(Context& context, Ranks& ranks, const End& near, const End& far,
                             const std::optional<HostKeys>& numbers)
    : edges(context, ranks, near.partition, near.keys, numbers),
      far_rows(context, ranks, far.partition, edges.send(context, far.keys)) {}

DistributedEdges::DistributedEdges(Context& context, DistributedCall call, const Index& index,
                                   const RowRange& owned, const Index& src_index,
                                   const RowRange& src_owned)
    : call_(std::move(call)), owned_(owned), src_owned_(src_owned), shape_(index.values().shape()) {
  call_.run([&] {
    Ranks& ranks = *call_.ranks;
    call_.require_same_use();
    if (call_.use == PlanUse::gather) reject("it has no gather, but the use is PlanUse::gather");
    require_shape(src_index.values(), "src_index", shape_);
    End to{{ranks, owned}, {}};
    End from{{ranks, src_owned}, {}};
    to.keys = call_.keys_of(context, index, "index", to.partition.extent());
    from.keys = call_.keys_of(context, src_index, "src_index", from.partition.extent());
    for (std::size_t i = 0; i < to.keys.size(); ++i) {
      if (to.keys[i] == no_key || from.keys[i] == no_key) to.keys[i] = from.keys[i] = no_key;
    }
    const auto numbers = call_.numbers_for(context, shape_);

    Side& forward = at_destinations_.emplace(context, ranks, to, from, numbers);
    forward.plan.emplace(context, forward.edges.rows(), owned.last - owned.first,
                         forward.far_rows.slots(), forward.far_rows.size());
    if (call_.use == PlanUse::reduce) return;
    Side& backward = at_sources_.emplace(context, ranks, from, to, numbers);
    backward.plan.emplace(context, backward.far_rows.slots(), backward.far_rows.size(),
                          backward.edges.rows(), src_owned.last - src_owned.first);
  });
}

void DistributedEdges::prepare(Context& context, const Call& call, const ConstTensor& input,
                               const ConstTensor& src, const Side& side, FusedOptions& options,
                               int variant) const {
  check_planned_bounds(call_.bounds, std::exchange(options.bounds, Bounds::error));
  call_.require_table(input, "input", owned_, 2 * variant + (options.weights ? 1 : 0));
  call_.require_table(src, "src", src_owned_);
  require_shape(src, "src", with_row_count(input.shape(), src.shape()[0]));
  if (!options.weights) return;
  require_shape(*options.weights, "weights", shape_);
  options.weights =
      side.edges.send(context, call.values(*options.weights, "weights"), shape_.rank());
}

void DistributedEdges::reduce(Context& context, const Tensor& input, const ConstTensor& src,
                              FusedOptions options) const {
  call_.run([&] {
    const Call call(context, input, "input");
    check_reduction(input.dtype(), options.reduce, options.order);
    refuse_winners(options.winners);
    const Side& side = *at_destinations_;
    prepare(context, call, input, src, side, options, 0);
    side.plan->reduce(context, input, side.far_rows.fetch(context, call.values(src, "src")),
                      options);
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
    prepare(context, call, input, src, side, options, gradients.weights ? 1 : 0);
    const ConstTensor rows = call.values(src, "src");
    const ConstTensor upstream = call.grad(grad, input.shape());
    if (gradients.input) {
      const Shape fetched = with_row_count(src.shape(), at_destinations_->far_rows.size());
      at_destinations_->plan->reduce_backward(context, {.input = gradients.input}, upstream,
                                              zeros_like(context, src.dtype(), fetched), upstream,
                                              {.include_self = options.include_self});
    }

    const ConstTensor far_grad = side.far_rows.fetch(context, upstream);
    Gradients here{.src = gradients.src};
    if (gradients.weights)
      here.weights = scratch_tensor(call.runtime(), src.dtype(), side.edges.rows().shape());
    side.plan->reduce_backward(context, here, far_grad, rows, far_grad, options);
    if (!gradients.weights) return;
    const Decision decision = call.runtime().decision;
    fill_with_zeros(call.runtime(), *gradients.weights);
    put(context, *gradients.weights, side.edges.positions(),
        side.edges.send_back(context, *here.weights));
    call.runtime().decision = decision;
  });
}

}  // namespace strew::detail

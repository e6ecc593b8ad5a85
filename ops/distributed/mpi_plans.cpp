#include "framework/mpi/mpi_ranks.hpp"
#include "ops/distributed/distributed_edges.hpp"
#include "ops/distributed/distributed_rows.hpp"
#include "ops/distributed/shared_ids.hpp"
#include "strew/distributed.hpp"

namespace strew {

using namespace detail;

namespace {

DistributedCall distributed_call(const char* name, MPI_Comm communicator,
                                 const DistributedOptions& options) {
  return {name, std::make_shared<MpiRanks>(communicator), options.bounds, options.numbers,
          options.use};
}

}  // namespace

DistributedPlan::DistributedPlan(Context& context, MPI_Comm communicator, const Index& index,
                                 RowRange owned, const DistributedOptions& options)
    : rows_(std::make_shared<DistributedRows>(
          context, distributed_call("DistributedPlan", communicator, options), index, owned)) {}

void DistributedPlan::gather(Context& context, const Tensor& result, const ConstTensor& input,
                             const GatherOptions& options) const {
  rows_->gather(context, result, input, options);
}

void DistributedPlan::reduce(Context& context, const Tensor& input, const ConstTensor& src,
                             const ScatterOptions& options) const {
  rows_->reduce(context, input, src, options);
}

void DistributedPlan::gather_backward(Context& context, const Tensor& input_grad,
                                      const ConstTensor& grad, const GatherOptions& options) const {
  rows_->gather_backward(context, input_grad, grad, options);
}

void DistributedPlan::reduce_backward(Context& context, const Gradients& gradients,
                                      const ConstTensor& input, const ConstTensor& src,
                                      const ConstTensor& grad,
                                      const ScatterOptions& options) const {
  rows_->reduce_backward(context, gradients, input, src, grad, options);
}

DistributedEdgePlan::DistributedEdgePlan(Context& context, MPI_Comm communicator,
                                         const Index& index, RowRange owned, const Index& src_index,
                                         RowRange src_owned, const DistributedOptions& options)
    : edges_(std::make_shared<DistributedEdges>(
          context, distributed_call("DistributedEdgePlan", communicator, options), index, owned,
          src_index, src_owned)) {}

void DistributedEdgePlan::reduce(Context& context, const Tensor& input, const ConstTensor& src,
                                 const FusedOptions& options) const {
  edges_->reduce(context, input, src, options);
}

void DistributedEdgePlan::reduce_backward(Context& context, const Gradients& gradients,
                                          const ConstTensor& input, const ConstTensor& src,
                                          const ConstTensor& grad,
                                          const FusedOptions& options) const {
  edges_->reduce_backward(context, gradients, input, src, grad, options);
}

SharedIdPlan::SharedIdPlan(Context& context, MPI_Comm communicator, const ConstTensor& ids)
    : ids_(std::make_shared<SharedIds>(context, distributed_call("SharedIdPlan", communicator, {}),
                                       ids)) {}

void SharedIdPlan::reduce(Context& context, const Tensor& values,
                          const SharedIdOptions& options) const {
  ids_->reduce(context, values, options.reduce, options.order);
}

}  // namespace strew

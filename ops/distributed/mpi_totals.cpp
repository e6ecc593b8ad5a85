// `total` and `dot` over ranks. A long sum is integers, which MPI can add in any order.

#include <algorithm>

#include "framework/core/names.hpp"
#include "framework/mpi/mpi_ranks.hpp"
#include "ops/api/totals.hpp"
#include "strew/distributed.hpp"

namespace strew {

using namespace detail;

namespace {

/// What the ranks add up. All but the limbs count ranks.
struct Tally {
  int64_t limbs[LongSum<double>::limb_count];
  int64_t with_mark[mark::count];
  int64_t with_type[names_of(DType{}).size()];
  int64_t failed;
};

double total_over_ranks(const char* name, Context& context, MPI_Comm communicator,
                        const ConstTensor& src, const ConstTensor* weights) {
  require_mpi(name);
  Tally tally{};
  std::exception_ptr error;
  try {
    LongSum<double> mine =
        as_operator(name, [&] { return unrounded_total(context, src, weights); });
    mine.carry();
    std::copy(std::begin(mine.limbs), std::end(mine.limbs), tally.limbs);
    for (int i = 0; i < mark::count; ++i) tally.with_mark[i] = mine.marks >> i & 1;
    tally.with_type[static_cast<int>(src.dtype())] = 1;
  } catch (const std::exception&) {
    error = std::current_exception();
    tally.failed = 1;
  }
  if (MPI_Allreduce(MPI_IN_PLACE, &tally, sizeof tally / sizeof(int64_t), MPI_INT64_T, MPI_SUM,
                    communicator) != MPI_SUCCESS) {
    throw Error(text(name, ": MPI_Allreduce failed"));
  }
  if (tally.failed > 0) {
    MpiRanks(communicator).collectively([&] {
      if (error) std::rethrow_exception(error);
    });
  }
  if (std::count(std::begin(tally.with_type), std::end(tally.with_type), 0) + 1 <
      std::ssize(tally.with_type))
    reject(name, ": src must have the same element type on all ranks");

  LongSum<double> sum;
  std::copy(std::begin(tally.limbs), std::end(tally.limbs), sum.limbs);
  for (int i = 0; i < mark::count; ++i) sum.marks |= tally.with_mark[i] > 0 ? 1U << i : 0U;
  const DefaultArithmetic arithmetic;
  return rounded_total(sum, src.dtype());
}

}  // namespace

double total(Context& context, MPI_Comm communicator, const ConstTensor& src) {
  return total_over_ranks("total", context, communicator, src, nullptr);
}

double dot(Context& context, MPI_Comm communicator, const ConstTensor& src,
           const ConstTensor& weights) {
  return total_over_ranks("dot", context, communicator, src, &weights);
}

}  // namespace strew

#include "benchmarks/suite/job.hpp"
#include "framework/system/affinity.hpp"
#include "ops/policy/profiles.hpp"

int main(int argc, char** argv) {
  using namespace strew;
  benchmark::Initialize(&argc, argv);
  if (const char* const name = std::getenv("STREW_EMULATE"))
    detail::emulated_device = detail::gpu_named(name).value();
  const detail::KokkosScope kokkos({argv, argv + argc});
  {
    Context context;
    detail::spread_threads(detail::Runtime::of(context));
  }
  bench::add_rivals();
  bench::add_costs();
  bench::add_deposits();
  bench::add_sorts();
  benchmark::RunSpecifiedBenchmarks();
}

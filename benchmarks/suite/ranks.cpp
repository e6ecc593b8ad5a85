// Sums over MPI ranks beside the plain ways to form them. Run it under mpirun.

#ifdef STREW_HAS_PETSC
#include <petscsf.h>
#endif

#include "rank_race.hpp"

namespace strew::bench_ranks {
namespace {

/// The values' magnitudes are spread evenly over `spread` powers of two.
void race_totals(Context& context, int spread) {
  static constexpr std::size_t count = 1'000'000;
  const Values a = normal_values(count);
  for (std::size_t i = 0; i < count; ++i)
    a(i) = std::ldexp(a(i), -static_cast<int>(i * 37 % 1000) * spread / 1000);
  const std::string data = ", spread 2^" + std::to_string(spread);
  const Values b("b", count);
  std::reverse_copy(a.data(), a.data() + count, b.data());
  const auto plain = [](const auto& term) {
    return [term] {
      double sum = 0;
      for (std::size_t i = 0; i < count; ++i) sum += term(i);
      MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    };
  };
  const auto vectors = [](const auto& term) {
    return [term] {
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (std::size_t i = 0; i < count; ++i) sum += term(i);
      MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    };
  };
  const auto element = [x = a.data()](std::size_t i) { return x[i]; };
  const auto product = [x = a.data(), y = b.data()](std::size_t i) { return x[i] * y[i]; };
  race("total" + data, {{"strew", [&] { total(context, MPI_COMM_WORLD, a); }},
                        {"plain loop", plain(element)},
                        {"vector loop", vectors(element)}});
  race("dot" + data, {{"strew", [&] { dot(context, MPI_COMM_WORLD, a, b); }},
                      {"plain loop", plain(product)},
                      {"vector loop", vectors(product)}});
}

/// The nodes of this rank's cube of elements. The ranks' cubes lie in a row.
Ids nodes_of_bricks(int64_t elements, int64_t degree) {
  const int64_t side = elements * degree + 1;
  const int64_t each = degree + 1;
  const auto place = [=](int64_t number, int64_t base) {
    return (number / base / base * side + number / base % base) * side + number % base;
  };
  const int64_t first = world(MPI_Comm_rank) * (side - 1) * side * side;
  Ids ids("ids", static_cast<std::size_t>(elements * elements * elements * each * each * each));
  for (int64_t i = 0; i < std::ssize(ids); ++i) {
    ids(i) = first + degree * place(i / (each * each * each), elements) +
             place(i % (each * each * each), each);
  }
  return ids;
}

void race_assembly(Context& context, int64_t elements, int64_t degree) {
  const Ids ids = nodes_of_bricks(elements, degree);
  const int64_t side = elements * degree + 1;
  const int64_t first = world(MPI_Comm_rank) * (side - 1) * side * side;
  const bool is_last = world(MPI_Comm_rank) + 1 == world(MPI_Comm_size);
  const RowRange owned{first, first + (is_last ? side : side - 1) * side * side};
  const Values start = normal_values(ids.size());
  const Values values("values", ids.size());
  const Values nodes("nodes", static_cast<std::size_t>(owned.last - owned.first));
  const auto reset = [&] { Kokkos::deep_copy(values, start); };
  const std::string mesh = ", degree " + std::to_string(degree);

  const SharedIdPlan shared(context, MPI_COMM_WORLD, ids);
  Contenders sharers{{"exact", [&] { shared.reduce(context, values); }},
                     {"fixed", [&] { shared.reduce(context, values, {.order = Order::fixed}); }}};
#ifdef STREW_HAS_PETSC
  PetscLayout layout = nullptr;
  PetscSF forest = nullptr;
  const std::vector<PetscInt> leaves(ids.data(), ids.data() + ids.size());
  PetscLayoutCreateFromSizes(PETSC_COMM_WORLD, static_cast<PetscInt>(nodes.size()), PETSC_DECIDE, 1,
                             &layout);
  PetscSFCreate(PETSC_COMM_WORLD, &forest);
  PetscSFSetGraphLayout(forest, layout, static_cast<PetscInt>(leaves.size()), nullptr,
                        PETSC_COPY_VALUES, leaves.data());
  sharers.emplace_back("PetscSF", [&] {
    std::fill_n(nodes.data(), nodes.size(), 0.0);
    PetscSFReduceBegin(forest, MPI_DOUBLE, values.data(), nodes.data(), MPI_SUM);
    PetscSFReduceEnd(forest, MPI_DOUBLE, values.data(), nodes.data(), MPI_SUM);
    PetscSFBcastBegin(forest, MPI_DOUBLE, nodes.data(), values.data(), MPI_REPLACE);
    PetscSFBcastEnd(forest, MPI_DOUBLE, nodes.data(), values.data(), MPI_REPLACE);
  });
#endif
  std::vector<double> expected;
  for (const auto& [name, call] : sharers) {
    reset();
    call();
    if (expected.empty()) expected.assign(values.data(), values.data() + values.size());
    if (!std::equal(expected.begin(), expected.end(), values.data(),
                    [](double a, double b) { return std::abs(a - b) < 1e-13; }))
      throw Error(name + " gives other sums");
  }
  race("shared IDs" + mesh, sharers, reset);
#ifdef STREW_HAS_PETSC
  PetscSFDestroy(&forest);
  PetscLayoutDestroy(&layout);
#endif

  const DistributedPlan plan(context, MPI_COMM_WORLD, ids, owned);
  race("DistributedPlan" + mesh,
       {{"exact", [&] { plan.reduce(context, nodes, values, {.order = Order::exact}); }},
        {"fixed", [&] { plan.reduce(context, nodes, values); }}},
       reset);
}

}  // namespace
}  // namespace strew::bench_ranks

int main(int argc, char** argv) try {
  using namespace strew::bench_ranks;
  MPI_Init(&argc, &argv);
#ifdef STREW_HAS_PETSC
  PetscInitializeNoArguments();
#endif
  {
    const Kokkos::ScopeGuard kokkos(argc, argv);
    strew::Context context;
    for (const int spread : {0, 40}) race_totals(context, spread);
    for (const int ghosts : {50, 5000, 500'000}) race_halo(context, ghosts, 1);
    race_halo(context, 5000, 4);
    race_assembly(context, 60, 1);
    race_assembly(context, 16, 7);
  }
#ifdef STREW_HAS_PETSC
  PetscFinalize();
#endif
  MPI_Finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}

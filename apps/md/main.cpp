// Lennard-Jones dynamics in reduced units, with the same bits on any rank and thread count.
#include "forces.hpp"

namespace md {
struct Settings {
  Input positions{}, velocities{};
  int atoms = 4000, steps = 200;
  double length = 0, dt = 0.005, resolution = 0;
};

/// Sets up the grids and this rank's range of atom IDs, from the input or on an FCC lattice.
Domain start(Run& run, Settings& s) {
  const auto read = [&](const Input& in, std::int64_t n) {
    return in ? to_matrix<double>(run, in.read(strew::DType::float64, {n, 3})) : Matrix<double>();
  };
  const Matrix<double> x = read(s.positions, any_extent), v = read(s.velocities, x.extent_int(0));
  const std::int64_t atoms = s.atoms = s.positions ? x.extent_int(0) : s.atoms;
  const auto n = std::int64_t(std::max(3.0, std::ceil(std::cbrt(s.atoms / 4.0) - 1e-9)));
  Domain m{s.length > 0 ? s.length : 1.68 * double(n)};
  if (m.length < 2 * cutoff) throw strew::ArgumentError("--length must be at least two cutoffs, 5");
  for (int d = 2, left = run.ranks(); d >= 0; left /= m.bricks.count[d--]) {
    for (int& k = m.bricks.count[d]; std::pow(k, d + 1) < left || left % k != 0;) ++k;
    const double side = m.bricks.size[d] = m.length / m.bricks.count[d];
    m.bins.count[d] = std::max(int(side / std::max(reach, m.length / std::cbrt(s.atoms))), 1);
    m.bins.size[d] = side / m.bins.count[d];
  }
  const strew::RowRange ids = run.share_of(atoms);
  m.atoms = new_matrix<double>("the atoms", ids.last - ids.first, 7);
  for_each(
      "start", ids.last - ids.first, KOKKOS_LAMBDA(int i) {
        const std::int64_t id = ids.first + i, site = id * 4 * n * n * n / atoms;
        for (std::int64_t c = 0, cell = site / 4; c < 3; ++c, cell /= n) {
          const double place = double(cell % n) + (site % 4 == 3 || site % 4 == c ? 0.25 : 0.75);
          m.atoms(i, c) = x.size() > 0 ? fmod(x(id, c), m.length) : place * m.length / double(n);
          m.atoms(i, 3 + c) = x.size() > 0 ? v(id, c) : 2 * Random{1}[id].centred(c);
        }
        m.atoms(i, 6) = double(id);
      });
  run.context().fence();  // before x and v are freed
  return m;
}

/// Half a velocity Verlet kick, and a drift if asked. Returns whether an atom has moved by half the
/// skin, so that the neighbour lists must be rebuilt.
bool advance(const Domain& m, double dt, bool drifts) {
  const auto has_outrun = KOKKOS_LAMBDA(int i) {
    double moved = 0;
    for (int c = 0; c < 3; ++c) {
      const double step = dt * (m.atoms(i, 3 + c) += dt / 2 * m.force(i, c));
      if (!drifts) continue;
      const double to = m.atoms(i, c) + (fabs(step) < m.length ? step : 0);  // stays finite
      m.x(i, c) = m.atoms(i, c) = to - m.length * floor(to / m.length);
      m.force(i, c) = 0;
      m.moved(i, c) += step;
      moved += m.moved(i, c) * m.moved(i, c);
    }
    return moved < skin * skin / 4 ? 0 : 1;
  };
  return largest(tabulate(m.atoms.extent_int(0), has_outrun)) > 0;
}

/// The kinetic and the potential energy, and the momentum.
std::vector<double> measure(Run& run, const Domain& m) {
  strew::ExactSum<double> sums[5];
  for (int k = 0; k < 5; ++k) {
    const auto add = KOKKOS_LAMBDA(int i, strew::ExactSum<double>& sum) {
      constexpr double edge = 1 / (cutoff * cutoff * cutoff * cutoff * cutoff * cutoff);
      const auto pair = [&](int, auto, auto, double q) { sum += 4 * (q - edge) * (q + edge - 1); };
      for (int c = 3; k == 0 && c < 6; ++c) sum += m.atoms(i, c) * m.atoms(i, c) / 2;
      for (int kind = 0; k == 1 && kind < 2; ++kind) for_each_pair(m, i, kind, pair);
      if (k > 1) sum += m.atoms(i, k + 1);
    };
    Kokkos::parallel_reduce("measure", Range(0, m.atoms.extent_int(0)), add, sums[k]);
  }
  strew::all_reduce(run.communicator(), sums);
  return {sums[0].value(), sums[1].value(), sums[2].value(), sums[3].value(), sums[4].value()};
}

/// Redistributes the atoms evenly over the ranks, sorted by ID, for output.
Matrix<double> by_id(Run& run, const Matrix<double>& atoms, double count) {
  const double ranks = run.ranks();
  const auto rank = KOKKOS_LAMBDA(int i) { return int(atoms(i, 6) * ranks / count); };
  Matrix<double> own = migrated(run, atoms, tabulate(atoms.extent_int(0), rank));
  const auto id = KOKKOS_LAMBDA(int i) { return int(own(i, 6)); };
  sort_rows(run, own, tabulate(own.extent_int(0), id));
  return own;
}

void simulate(Run& run, Settings s) {
  Domain m = start(run, s);
  std::optional<DistributedPlan> halo;
  Sums sums;
  const auto find_forces = [&](bool lists_are_old) {
    if (lists_are_old) {
      run.timed("migration", [&] { halo = redistribute(run, m); });
      run.timed("lists", [&] { list_neighbours(run.context(), m); });
      sums = Sums(run.context(), m.force, {.resolution = s.resolution});
    }
    run.timed("forces", [&] { add_forces(run, m, *halo, sums); });
  };
  std::vector<double> first;
  const auto state = [&](State& variables) {
    if (auto rows = variables.stored_rows("atoms", Rows::share)) Kokkos::realloc(m.atoms, *rows, 7);
    variables.keep("atoms", m.atoms, Rows::share);
    variables.keep("first", first);
  };
  const auto observe = [&](std::int64_t steps) {
    if (!halo) find_forces(true);
    std::vector<double> now = measure(run, m);
    for (std::size_t k = 0; k < 2; ++k) run.record(k == 0 ? "kinetic" : "potential", now[k]);
    for (std::size_t k = 0; k < 5; ++k) now[k] -= first[k];
    const double scale = s.atoms + first[0];
    run.check_at_most(std::abs(now[0] + now[1]) / scale, 2e-3, "energy is conserved");
    run.check_at_most(std::hypot(now[2], now[3], now[4]) / scale, 1e-10, "momentum is conserved");
    const auto [x, v] = phase_space(by_id(run, m.atoms, s.atoms));
    run.snapshot(double(steps) * s.dt, {{"points", x, Rows::share}, {"v", v, Rows::share}});
  };
  run.steps("step", s.steps, state, [&](std::int64_t step) {
    if (!halo) find_forces(true);
    if (first.empty()) first = measure(run, m);
    strew::ExactSum<double> outrun = advance(m, s.dt, true) ? 1 : 0;
    strew::all_reduce(run.communicator(), outrun);
    find_forces(outrun.value() > 0);
    advance(m, s.dt, false);
    if ((step + 1) % 50 == 0) observe(step + 1);
  });
  if (s.steps % 50 != 0) run.in_last_step([&] { observe(s.steps); });
  const auto [x, v] = phase_space(by_id(run, m.atoms, s.atoms));
  run.save("positions", x, Rows::share);
  run.save("velocities", v, Rows::share);
}
}  // namespace md

int main(int argc, char** argv) {
  md::Settings s;
  md::Program program("strew-md", "Simulates Lennard-Jones atoms in a periodic cube.");
  program.parameter("atoms", s.atoms, "On a lattice, at a liquid's density", {1, 1 << 30});
  program.parameter("positions", s.positions, "A row of three for each atom, instead");
  program.parameter("velocities", s.velocities, "Of the same");
  program.parameter("length", s.length, "Of the cube; 0 is the lattice's", {0, 1e6});
  program.parameter("steps", s.steps, "Time steps", {1, 1 << 30});
  program.parameter("dt", s.dt, "The time step", md::positive);
  program.parameter("resolution", s.resolution, "Of the forces; 0 is exact", {.least = 0});
  program.needs("velocities", "positions");
  program.needs("positions", "velocities");
  program.excludes("positions", "atoms");
  program.draws(md::MeshKind::points);
  program.uses_mpi_if([] { return true; });
  program.may_change("steps");
  return program.main(argc, argv, [&](md::Run& run) { md::simulate(run, s); });
}

// Electrostatic particle-in-cell in one periodic dimension: two cold beams of electrons run through
// each other, and a ripple grows. The particles move, so every step has new indices and no plan.
// Time is in units of the inverse plasma frequency. In exact order, MPI ranks share the particles,
// and each has the whole grid.

#include <numbers>
#include <numeric>

#include <strew/accumulator.hpp>
#include <strew/app.hpp>
#include <strew/distributed.hpp>

using namespace strew::app;

namespace pic {

constexpr double two_pi = 2 * std::numbers::pi;

struct Settings {
  Input positions{};
  Input velocities{};
  int particles = 200'000;
  int cells = 128;
  int steps = 400;
  double length = 10;
  double speed = 1;
  double dt = 0.1;
  strew::Order order = strew::Order::fixed;
  int shuffle = 0;
};

struct Particles {
  Vector<double> x;
  Vector<double> v;
};

/// Evenly spaced particles, with a small sinusoidal perturbation whose wavelength is the box.
Particles two_beams(const Settings& s, int count, strew::RowRange own) {
  Particles beams{new_vector<double>("the particles", own.last - own.first),
                  new_vector<double>("the particles", own.last - own.first)};
  const double length = s.length;
  const double speed = s.speed;
  for_each(
      "beams", own.last - own.first, KOKKOS_LAMBDA(int i) {
        const int number = static_cast<int>(own.first) + i;
        const int pair = number / 2;
        const double share = (2.0 * pair + 1) / count;
        beams.x(i) = length * (share + 1e-6 * sin(two_pi * share));
        beams.v(i) = number % 2 == 0 ? speed : -speed;
      });
  return beams;
}

/// This rank's share of a vector on the host.
template <class T>
Vector<T> share_of(Run& run, const strew::ConstTensor& all) {
  const strew::RowRange own = run.share_of(all.size());
  const auto* const values = static_cast<const T*>(all.data());
  return to_vector<T>(run, tensor_of(std::vector(values + own.first, values + own.last)));
}

/// This rank's part of a random permutation of all particles.
Vector<int> shuffled_places(Run& run, int count, int seed) {
  std::vector<int> places(static_cast<std::size_t>(count));
  std::iota(places.begin(), places.end(), 0);
  const Random random{static_cast<std::uint64_t>(seed)};
  for (int i = 1; i < count; ++i)
    std::iter_swap(places.begin() + i, places.begin() + random.below(i, i + 1));
  return share_of<int>(run, tensor_of(places));
}

/// Linear weighting: a particle is split between the two nodes of its cell, with weights (`shares`)
/// that sum to 1. Each matrix has a row for the left nodes and one for the right ones.
struct Stencils {
  Vector<int> cells;
  Matrix<double> shares;
  Matrix<double> fields;  // at those two nodes
};

KOKKOS_INLINE_FUNCTION void locate(const Stencils& stencils, int i, double x, double length,
                                   int cells) {
  const double scaled = x * (cells / length);
  // Rounding may leave it just outside.
  const int cell = scaled >= cells ? cells - 1 : scaled > 0 ? static_cast<int>(scaled) : 0;
  stencils.cells(i) = cell;
  stencils.shares(1, i) = scaled - cell;
  stencils.shares(0, i) = 1 - (scaled - cell);
}

/// Leapfrog: a kick by the field, and then a drift.
void push(const Particles& particles, const Stencils& at, double kick, double drift, double length,
          int cells) {
  for_each(
      "push", particles.x.extent_int(0), KOKKOS_LAMBDA(int i) {
        const double field = at.shares(0, i) * at.fields(0, i) + at.shares(1, i) * at.fields(1, i);
        const double v = particles.v(i) -= kick * field;
        double x = particles.x(i) + drift * v;
        if (x < 0 || x >= length) x -= length * floor(x / length);
        locate(at, i, particles.x(i) = x, length, cells);
      });
}

void locate_all(const Particles& particles, const Stencils& at, double length, int cells) {
  for_each(
      "locate", particles.x.extent_int(0),
      KOKKOS_LAMBDA(int i) { locate(at, i, particles.x(i), length, cells); });
}

struct Grid {
  Matrix<double> deposit;  // what each cell gives to its two nodes
  Vector<double> charge;   // at each node, with the ions' uniform background
  Vector<double> field;
  Matrix<double> ends;  // the field at the two nodes of each cell
};

/// Adds from inside a kernel, as one would with a ScatterView, but exactly.
void deposit_exactly(const strew::Accumulator<double, 2>& sums, const Stencils& at) {
  for_each(
      "deposit", at.cells.extent_int(0), KOKKOS_LAMBDA(int i) {
        auto deposit = sums.access();
        deposit(0, at.cells(i)) += at.shares(0, i);
        deposit(1, at.cells(i)) += at.shares(1, i);
      });
}

/// A global ID for each element of the deposit. All ranks use the same, so their deposits add up.
Matrix<std::int64_t> deposit_ids(int cells) {
  Matrix<std::int64_t> ids = new_matrix<std::int64_t>("the grid", 2, cells);
  for_each(
      "IDs", cells, KOKKOS_LAMBDA(int n) {
        ids(0, n) = n;
        ids(1, n) = -1 - n;
      });
  return ids;
}

/// Gauss's law is a running sum here. One thread forms it, as a parallel scan has no fixed order.
void solve_field(const Grid& grid, int particles, double length) {
  const int cells = grid.field.extent_int(0);
  for_each(
      "field", 1, KOKKOS_LAMBDA(int) {
        double left = 0;
        double sum = 0;
        for (int n = 0; n < cells; ++n) {
          const double electrons = grid.deposit(0, n) + grid.deposit(1, n > 0 ? n - 1 : cells - 1);
          grid.charge(n) = length / cells - electrons * length / particles;
          sum += grid.field(n) = left + grid.charge(n) / 2;
          left += grid.charge(n);
        }
        for (int n = 0; n < cells; ++n) {
          grid.field(n) -= sum / cells;
          grid.ends(0, n) = grid.ends(1, n > 0 ? n - 1 : cells - 1) = grid.field(n);
        }
      });
}

/// The cosine or sine of the lowest Fourier mode at the nodes, scaled to extract its amplitude.
Vector<double> wave(int cells, double phase) {
  Vector<double> values = new_vector<double>("a wave", cells);
  for_each(
      "wave", cells,
      KOKKOS_LAMBDA(int n) { values(n) = 2 * cos(two_pi * n / cells - phase) / cells; });
  return values;
}

/// The ripple excites four modes of its wavelength. It grows at the linear rate from when the
/// unstable mode dominates until it begins to trap particles.
void check_growth(Run& run, const Settings& s, const std::vector<double>& amplitudes) {
  const double kv = two_pi / s.length * s.speed;
  // Below 0.2, shorter waves take over first. At 1, the beams become stable.
  if (kv < 0.2 || kv > 0.95)
    return run.say("not checked: the growth rate, as 2 pi speed / length is not from 0.2 to 0.95");
  const double theory = std::sqrt(std::sqrt(2 * kv * kv + 0.25) - kv * kv - 0.5);
  const auto first_above = [&](double factor) {
    return std::find_if(amplitudes.begin(), amplitudes.end(),
                        [&](double amplitude) { return amplitude > factor * amplitudes[0]; });
  };
  // At first, about an eighth of the ripple is in the wave that grows.
  if (s.steps * s.dt * theory < std::log(8 * 1000.0))
    return run.say("not checked: the growth rate, as the run is too short");
  const auto from = first_above(50);
  const auto to = first_above(1000);
  const double rate =
      to == amplitudes.end() ? 0 : std::log(*to / *from) / (s.dt * static_cast<double>(to - from));
  run.check(std::abs(rate / theory - 1) <= 0.03, "the growth rate is within 3% of linear theory",
            text(rate, " against ", theory));
}

void simulate(Run& run, const Settings& s) {
  strew::Context& ctx = run.context();
  Particles particles;
  int total = s.particles / 2 * 2;
  if (s.positions) {
    const strew::ConstTensor x = s.positions.read(strew::DType::float64, {any_extent});
    total = static_cast<int>(x.size());
    particles = {share_of<double>(run, x),
                 share_of<double>(run, s.velocities.read(strew::DType::float64, {total}))};
  } else {
    particles = two_beams(s, total, run.share_of(total));
  }
  const int count = particles.x.extent_int(0);
  run.say(text(total, " particles, ", s.cells, " cells"));
  std::optional<strew::DistributedPlan> shuffle;
  if (s.shuffle != 0) {
    shuffle.emplace(ctx, run.communicator(), shuffled_places(run, total, s.shuffle),
                    run.share_of(total));
    for (const auto& values : {particles.x, particles.v})
      shuffle->reduce(ctx, values, values, {.reduce = strew::Reduce::assign});
  }
  const Stencils stencils{new_vector<int>("the particles", count),
                          new_matrix<double>("the particles", 2, count),
                          new_matrix<double>("the particles", 2, count)};
  const Grid grid{new_matrix<double>("the grid", 2, s.cells),
                  new_vector<double>("the grid", s.cells), new_vector<double>("the grid", s.cells),
                  new_matrix<double>("the grid", 2, s.cells)};
  const strew::Accumulator sums(ctx, grid.deposit);
  const strew::SharedIdPlan grids(ctx, run.communicator(), deposit_ids(s.cells));
  const Vector<double> cosine = wave(s.cells, 0);
  const Vector<double> sine = wave(s.cells, two_pi / 4);
  push(particles, stencils, 0, 0, s.length, s.cells);

  std::vector<double> amplitudes;
  double lost_charge = 0;
  const auto state = [&](State& variables) {
    variables.keep("positions", particles.x, Rows::share);
    variables.keep("velocities", particles.v, Rows::share);
    if (variables.stored_rows("positions")) locate_all(particles, stencils, s.length, s.cells);
    if (variables.stored_rows("cells")) {  // earlier releases stored the stencils too
      variables.keep("cells", new_vector<int>("the particles", total));
      variables.keep("shares", new_matrix<double>("the particles", 2, total));
    }
    variables.keep("amplitude", amplitudes);
    variables.keep("lost_charge", lost_charge);
  };
  run.steps("step", s.steps, state, [&](std::int64_t step) {
    run.timed("deposit", [&] {
      Kokkos::deep_copy(grid.deposit, 0);
      if (s.order == strew::Order::exact) {
        deposit_exactly(sums, stencils);
        grids.contribute(ctx, grid.deposit, sums);
      } else {
        strew::index_reduce(ctx, grid.deposit, 1, stencils.cells, stencils.shares,
                            {.order = s.order});
      }
    });
    run.timed("field", [&] {
      solve_field(grid, total, s.length);
      const double net = std::abs(strew::total(ctx, grid.charge)) / s.length;
      if (!(net <= lost_charge)) lost_charge = net;
      amplitudes.push_back(
          std::hypot(strew::dot(ctx, grid.field, cosine), strew::dot(ctx, grid.field, sine)));
    });
    run.timed("gather",
              [&] { strew::index_select(ctx, stencils.fields, grid.ends, 1, stencils.cells); });
    // The first kick is half as long, which staggers the velocities by half a step.
    run.timed("push", [&] {
      push(particles, stencils, step == 0 ? s.dt / 2 : s.dt, s.dt, s.length, s.cells);
    });
    run.report(text("amplitude ", amplitudes.back()));
    return std::isfinite(lost_charge);
  });

  run.check_at_most(lost_charge, 1e-12, "charge is conserved in every step");
  if (!s.positions) check_growth(run, s, amplitudes);
  if (shuffle) {
    for (const auto& values : {particles.x, particles.v}) shuffle->gather(ctx, values, values);
  }
  run.save("positions", particles.x, Rows::share);
  run.save("velocities", particles.v, Rows::share);
  run.save("charge", grid.charge);
  run.save("field", grid.field);
  run.save("amplitude", tensor_of(amplitudes));
}

}  // namespace pic

int main(int argc, char** argv) {
  pic::Settings s;
  constexpr int most = 1 << 30;
  Program program("strew-pic", "Simulates a two-stream instability, by particle-in-cell.");
  program.parameter("positions", s.positions, "Of the electrons; by default two beams");
  program.parameter("velocities", s.velocities, "Of the same");
  program.parameter("particles", s.particles, "In the two beams together", {2, most});
  program.parameter("speed", s.speed, "Of each beam", positive);
  program.parameter("length", s.length, "Of the periodic box", positive);
  program.parameter("cells", s.cells, "Of the grid", {2, most});
  program.parameter("steps", s.steps, "Time steps", {1, most});
  program.parameter("dt", s.dt, "The time step", positive);
  program.parameter("order", s.order,
                    "Of the deposit; with exact, any order of the particles and any ranks agree");
  program.parameter("shuffle", s.shuffle, "A seed to shuffle the particles with; 0 leaves them",
                    {0, most});
  program.needs("positions", "velocities");
  program.needs("velocities", "positions");
  program.excludes("positions", "particles");
  program.excludes("positions", "speed");
  program.uses_mpi_if([&] { return s.order == strew::Order::exact; }, "--order exact");
  program.may_change("steps");
  return program.main(argc, argv, [&](Run& run) { pic::simulate(run, s); });
}

// An application that uses every part of the framework, for framework_test.py. Its parameters can
// make it misbehave.

#include <hdf5.h>
#include <unistd.h>
#include <cstdlib>
#include <strew/app.hpp>
#include <strew/app/particles.hpp>

namespace probe {

using namespace strew::app;
using Table = Kokkos::View<double* [3], Kokkos::LayoutLeft>;

struct Tracer {
  float age;
  std::int16_t number;
  std::int16_t hops;
};

struct Settings {
  int rows = 11;
  std::int64_t steps = 6;
  int warm_up = 2;
  double rate = 0.25;
  bool is_unstructured = false;
  std::string fault = "none";
  strew::Order order = strew::Order::fixed;  // newer than the stored checkpoint
  Input start;
};

void advance(const Table& next, const Table& table, const Vector<Tracer>& tracers, int first,
             double rate, std::int64_t step) {
  for_each(
      "advance", table.extent_int(0), KOKKOS_LAMBDA(int i) {
        for (int j = 0; j < 3; ++j)
          next(i, j) = rate * table(i, (j + 1) % 3) + Random{7}[step][first + i].centred(j);
        tracers(i).age += static_cast<float>(next(i, 0));
        ++tracers(i).hops;
      });
}

/// All rows go to one rank, which reverses them.
void migrate_to_last_rank(Run& run, const Table& table, const Vector<Tracer>& tracers) {
  const int last = run.ranks() - 1;
  const Vector<int> ranks = tabulate(
      table.extent_int(0), KOKKOS_LAMBDA(int) { return last; });
  const Table all = migrated(run, table, ranks);
  sort_rows(run, all,
            tabulate(
                all.extent_int(0), KOKKOS_LAMBDA(int i) { return -i; }));
  run.save("reversed", all, Rows::share);
  run.save("arrived", migrated(run, tracers, ranks), Rows::share);
}

/// Dataset i holds the number i, and --warm-up files take turns. Each is announced once it is in
/// the file.
void append_datasets(Run& run, const Settings& s) {
  const Vector<double> values("values", s.rows);
  for (std::int64_t i = 0; i < s.steps; ++i) {
    Kokkos::deep_copy(values, static_cast<double>(i));
    strew::io::write(run.context(),
                     text(i % s.warm_up == 0 ? "many" : text(i % s.warm_up), ".h5:/series/", i),
                     values);
    run.say(text("going ", i));
  }
}

/// As many programs do, it leaves the closing of its own file to HDF5's exit handler.
void write_own_file() {
  const hid_t file = H5Fcreate("own.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  const hid_t dataset = H5Dcreate2(file, "x", H5T_NATIVE_INT, H5Screate(H5S_SCALAR), H5P_DEFAULT,
                                   H5P_DEFAULT, H5P_DEFAULT);
  const int value = 7;
  H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &value);
  H5Fclose(file);
}

void simulate(Run& run, const Settings& s) {
  if (s.fault == "append") return append_datasets(run, s);
  const strew::RowRange own = run.share_of(s.rows);
  const auto count = static_cast<int>(own.last - own.first);
  Table table = s.start ? strew::io::read<Table>(run.context(), s.start.place(), {.rows = own})
                        : Table("table", count);
  Table next("next", count);
  const auto tracers = new_vector<Tracer>("tracers", count);
  const std::vector<std::array<int, 3>> triangles{{0, 1, 2}, {2, 3, 4}};
  if (s.is_unstructured)
    run.snapshot(-1, {{"points", table, Rows::share}, {"cells", tensor_of(triangles)}});

  if (s.fault == "prologue") run.save("start", table, Rows::share);
  double warmth = 1;
  run.steps(
      "warm-up", s.warm_up, [&](State& state) { state.keep("warmth", warmth); },
      [&](std::int64_t /*step*/) { run.record("warmth", warmth *= 3); });
  const double after_warm_up = warmth;

  std::vector<double> history;
  double latest = -1;  // no step needs it, so it is no state
  Vector<double> trail("trail", 0);
  const auto state = [&](State& variables) {
    variables.keep("table", table, s.fault == "unshared" ? Rows::all : Rows::share);
    variables.keep(s.fault == "name" ? "table/tracers" : "tracers", tracers, Rows::share);
    variables.keep("history", history);
    variables.keep(std::getenv("RENAMED") != nullptr ? "heat" : "warmth", warmth);
    if (const auto rows = variables.stored_rows("trail")) Kokkos::realloc(trail, *rows);
    variables.keep("trail", trail);
  };
  run.steps("step", s.steps, state, [&](std::int64_t step) {
    run.timed("advance",
              [&] { advance(next, table, tracers, static_cast<int>(own.first), s.rate, step); });
    std::swap(table, next);
    Kokkos::resize(trail, step + 1);
    Kokkos::deep_copy(Kokkos::subview(trail, step), warmth);
    history.push_back(latest = warmth += after_warm_up);
    run.check(s.fault != "check" || step != 1 || run.rank() + 1 < run.ranks(), "all is well", "so");
    run.record("warmth", s.fault == "own" ? run.rank() : warmth / 7);
    if (step % 3 == 2) run.record("late, \"odd\"", step == 2 ? -0.0 : 1e300 * warmth * 1e300);
    if (s.fault.starts_with("record ")) run.record(s.fault.substr(7), 1);
    if (s.fault == "save") run.save("early", table);
    if (s.fault == "slow") usleep(100'000);
    if (s.fault == "lone" && run.rank() == 1) throw strew::ArgumentError("only this rank fails");
    if (s.fault == "lone") pause();
    if (step % 2 == 1 && step < 6 && s.fault != "unseen") {
      run.snapshot(0.5 * static_cast<double>(step),
                   {{"a<b", Kokkos::subview(table, Kokkos::ALL, 1), Rows::share},
                    {"table", table, Rows::share}});
    }
    run.report("going");
    return s.fault != "quit" || run.rank() + 1 < run.ranks();
  });
  if (s.fault == "retake") run.snapshot(0.5 * static_cast<double>(s.steps - 1), {{"trail", trail}});
  if (s.fault == "hang") {
    run.say("hanging");
    while (true) pause();
  }
  if (s.fault == "wrap-up") {
    run.in_last_step([&] {
      run.record("last", warmth);
      run.snapshot(static_cast<double>(s.steps), {{"table", table, Rows::share}});
    });
  }
  if (s.fault == "own file") write_own_file();
  if (s.fault == "outside") run.record("warmth", 1);
  if (s.fault == "migrate") migrate_to_last_rank(run, table, tracers);
  if (std::getenv("FAIL") != nullptr) throw strew::ArgumentError("it fails after its loop");
  run.save("latest", tensor_of(std::vector{latest}));
  run.save("trail", trail);
  run.save("table", table, Rows::share);
  run.save("tracers", tracers, Rows::share);
  run.save("log/history", tensor_of(history));
}

}  // namespace probe

int main(int argc, char** argv) {
  probe::Settings s;
  strew::app::Program program("probe", "Tries the framework.");
  program.parameter("rows", s.rows, "Of the table", {.least = 5, .most = 1e7});
  program.parameter("steps", s.steps, "To run", {.least = 0});
  program.parameter("warm-up", s.warm_up, "Steps of the first loop");
  program.parameter("rate", s.rate, "Of decay", strew::app::positive);
  program.parameter("on-triangles", s.is_unstructured, "Write a mesh");
  program.parameter("fault", s.fault, "What to do wrong");
  program.parameter("order", s.order, "Changes nothing");
  program.parameter("start", s.start, "The first table");
  program.may_change("steps");
  program.may_change("warm-up");
  if (std::getenv("TRIANGLES") != nullptr) program.draws(strew::app::MeshKind::triangles);
  if (std::getenv("OMPI_COMM_WORLD_RANK") != nullptr) program.uses_mpi();
  return program.main(argc, argv, [&](strew::app::Run& run) { probe::simulate(run, s); });
}

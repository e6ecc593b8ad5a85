#include "ops/kernels/launch.hpp"
#include "ops/kernels/move.hpp"

namespace strew::detail {
namespace {

template <class W>
struct MoveWords {
  GatherProblem problem;
  Pattern fill;
  int64_t element_bytes;
  int64_t words_per_row;
  int64_t words;
  int64_t words_per_team;

  [[nodiscard]] KOKKOS_FUNCTION int64_t lanes(int64_t task) const {
    return task_range(task, words_per_team, words).size();
  }

  KOKKOS_FUNCTION void operator()(int64_t task, int64_t lane) const {
    const int64_t word = task * words_per_team + lane;
    const int64_t row = word / words_per_row;
    const int64_t column = word % words_per_row;
    const int64_t position = row % problem.list.extent;
    const Offsets slice = problem.slices.locate(row / problem.list.extent);
    const Offsets step = problem.list.step;
    const int64_t key = problem.keys.key(slice.index + position * step.index);
    char* const to =
        static_cast<char*>(problem.dense) + (slice.dense + position * step.dense) * element_bytes;
    W value = fill.as<W>();
    if (key >= 0) {
      const char* const from =
          static_cast<const char*>(problem.table) +
          (slice.table + position * step.table + key * problem.key_stride) * element_bytes;
      value = reinterpret_cast<const W*>(from)[column * problem.columns.step.table];
    }
    reinterpret_cast<W*>(to)[column * problem.columns.step.dense] = value;
  }
};

}  // namespace

void move_by_teams(const Runtime& runtime, const GatherProblem& problem, const Pattern& fill,
                   const Choice& choice) {
  const int64_t element_bytes = size_of(problem.dtype);
  const int64_t words_per_row = problem.columns.extent * element_bytes / choice.word_bytes;
  const int64_t words = problem.slices.size() * problem.list.extent * words_per_row;
  const int64_t words_per_team = threshold::gpu_team_size * threshold::gpu_items_per_lane;
  with_word(choice.word_bytes, [&](auto word) {
    launch_teams(runtime, "strew::move_team", divide_up(words, words_per_team), choice.team_size,
                 MoveWords<decltype(word)>{problem, fill, element_bytes, words_per_row, words,
                                           words_per_team});
  });
}

}  // namespace strew::detail

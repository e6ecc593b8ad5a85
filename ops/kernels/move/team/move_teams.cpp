#include "ops/kernels/launch/teams.hpp"
#include "ops/kernels/move/move.hpp"
#include "ops/kernels/problem/word_finder.hpp"

namespace strew::detail {
namespace {

template <class W, class Offset, int Rank>
struct MoveWords {
  static constexpr int batch = threshold::items_per_lane;

  WordIndexer<Offset, Rank> finder;
  const W* table;
  W* dense;
  W fill;

  STREW_INLINE void operator()(const Lane& lane) const {
    WordOffsets<Offset> places[batch];
    finder.find(lane, places);
    W words[batch];
    STREW_UNROLL_FULLY
    for (int turn = 0; turn < batch; ++turn) {
      words[turn] = fill;
      if (places[turn].has_row && table != nullptr) words[turn] = table[places[turn].table];
    }
    STREW_UNROLL_FULLY
    for (int turn = 0; turn < batch; ++turn) {
      if (lane.has_item(turn)) dense[places[turn].dense] = words[turn];
    }
  }
};

template <class W, class Offset, int Rank>
MoveWords<W, Offset, Rank> make_move_kernel(const WordIndexer<Offset, Rank>& finder,
                                            const GatherProblem& problem, const FillPattern& fill) {
  return {finder, static_cast<const W*>(problem.table), static_cast<W*>(problem.dense),
          fill.as<W>()};
}

}  // namespace

void move_by_teams(const Runtime& runtime, const GatherProblem& problem, const FillPattern& fill,
                   int64_t word_bytes) {
  const WordLoop words = word_loop_of(problem, word_bytes);
  const bool is_map = problem.keys.data == nullptr;
  const Geometry geometry =
      team_geometry(is_map ? KernelFamily::map : KernelFamily::move, words.loop.size(),
                    threshold::items_per_lane, runtime.device);
  const bool is_matrix = words.loop.rank <= 2 && words.fits_32_bits();
  const char* const label = is_map      ? "strew::copy"
                            : is_matrix ? "strew::move_matrix"
                                        : "strew::move_general";
  with_word(word_bytes, [&](auto word) {
    const auto move = [&](const auto& finder) {
      launch_teams(runtime, label, runtime.launches != nullptr ? words.description() : "", geometry,
                   make_move_kernel<decltype(word)>(finder, problem, fill));
    };
    if (is_matrix) return move(WordIndexer<std::int32_t, 2>(words));
    with_word_indexer(words, move);
  });
}

}  // namespace strew::detail

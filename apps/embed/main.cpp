// Word embeddings by CBOW with negative sampling: the mean of a word's neighbours is trained to
// tell that word from a few random ones. Each step updates only the rows that its batch uses.

#include <climits>

#include <strew/app.hpp>

using namespace strew::app;

namespace embed {

struct Settings {
  Input tokens{};
  int steps = 1000;
  int batch = 512;
  int width = 64;
  int window = 4;
  int negatives = 5;
  int seed = 0;
  double rate = 0.05;

  bool operator==(const Settings&) const = default;
};

/// PyTorch's first losses with the default settings, from benchmarks/applications.py --golden.
constexpr double pytorch_losses[] = {4.1596613, 4.1586013, 4.1590014};

/// Sentences of 25 words, each on one of 8 topics. A topic has 250 words of decreasing frequency.
Vector<int> topical_text(Random random) {
  Vector<int> tokens = new_vector<int>("the text", 200'000);
  for_each(
      "text", tokens.extent_int(0), KOKKOS_LAMBDA(int i) {
        const int rank = random[1].below(i, 1 + random[2].below(i, 250));
        tokens(i) = 8 * rank + random[0].below(i / 25, 8);
      });
  return tokens;
}

struct Batch {
  Matrix<int> neighbours;  // a bag of context words for each example
  Vector<int> offsets;
  Matrix<int> candidates;  // for each example: the true word, then the random ones
  Matrix<float> means;
  Matrix<float> rows;  // the predictor row of each candidate
  Vector<float> losses;

  explicit Batch(const Settings& s)
      : neighbours(new_matrix<int>("a batch", s.batch, std::int64_t{2} * s.window)),
        offsets(new_vector<int>("a batch", s.batch + 1)),
        candidates(new_matrix<int>("a batch", s.batch, s.negatives + 1)),
        means(new_matrix<float>("a batch", s.batch, s.width)),
        rows(new_matrix<float>("a batch", s.batch * (s.negatives + std::int64_t{1}), s.width)),
        losses(new_vector<float>("a batch", s.batch)) {}
};

void draw(const Batch& batch, const Vector<int>& tokens, Random random) {
  const int length = tokens.extent_int(0);
  const int window = batch.neighbours.extent_int(1) / 2;
  for_each(
      "draw", batch.losses.extent_int(0), KOKKOS_LAMBDA(int b) {
        const int centre = window + random[b].below(0, length - 2 * window);
        for (int k = 0; k < 2 * window; ++k)
          batch.neighbours(b, k) = tokens(centre - window + (k < window ? k : k + 1));
        batch.offsets(b + 1) = (b + 1) * 2 * window;
        for (int k = 0; k < batch.candidates.extent_int(1); ++k)
          batch.candidates(b, k) = tokens(k == 0 ? centre : random[b].below(k, length));
      });
}

/// Computes each example's logistic loss and its gradients. `batch.rows` is overwritten with its
/// own gradient.
void score(const Batch& batch, const Matrix<float>& means_grad) {
  const int candidates = batch.candidates.extent_int(1);
  const int width = batch.means.extent_int(1);
  for_each(
      "score", batch.losses.extent_int(0), KOKKOS_LAMBDA(int b) {
        const float* const mean = &batch.means(b, 0);
        float* const grad = &means_grad(b, 0);
        for (int j = 0; j < width; ++j) grad[j] = 0;
        float loss = 0;
        for (int k = 0; k < candidates; ++k) {
          float* const row = &batch.rows(b * candidates + k, 0);
          float product = 0;
          for (int j = 0; j < width; ++j) product += mean[j] * row[j];
          const float sign = k == 0 ? -1 : 1;
          const float miss = sign * product;
          const float small = expf(-fabsf(miss));
          loss += (miss > 0 ? miss : 0) + logf(1 + small);
          const float slope = sign * (miss > 0 ? 1 : small) / (1 + small);
          for (int j = 0; j < width; ++j) grad[j] += slope * row[j];
          for (int j = 0; j < width; ++j) row[j] = slope * mean[j];
        }
        batch.losses(b) = loss;
      });
}

struct SparseGradient {
  Vector<int> rows;
  Matrix<float> sums;
  std::int64_t count = 0;

  /// It has room for as many rows as there are indices.
  SparseGradient(const Matrix<int>& index, int width)
      : rows(new_vector<int>("a gradient", std::ssize(index))),
        sums(new_matrix<float>("a gradient", std::ssize(index), width)) {}
};

void descend(const Matrix<float>& table, const SparseGradient& grad, float rate) {
  const int width = table.extent_int(1);
  for_each(
      "descend", static_cast<int>(grad.count), KOKKOS_LAMBDA(int i) {
        for (int j = 0; j < width; ++j) table(grad.rows(i), j) -= rate * grad.sums(i, j);
      });
}

void train(Run& run, const Settings& s) {
  strew::Context& ctx = run.context();
  const Random random{static_cast<std::uint64_t>(s.seed)};
  const auto tokens = s.tokens
                          ? to_vector<int>(run, s.tokens.read_indices({any_extent}, 0, INT_MAX))
                          : topical_text(random[0]);
  if (tokens.extent_int(0) <= 2 * s.window)
    s.tokens.reject(text("it must be longer than the ", 2 * s.window, " neighbours of a word"));
  const int words = largest(tokens) + 1;
  run.say(text(tokens.size(), " tokens, ", words, " words"));

  const auto table = random_matrix("a table of weights", words, s.width, 0.1F, random[1]);
  const auto predictors = random_matrix("a table of weights", words, s.width, 0.1F, random[2]);
  const Batch batch(s);
  const Vector<int> candidates(batch.candidates.data(), batch.candidates.size());
  const auto means_grad = new_matrix<float>("a batch", s.batch, s.width);
  SparseGradient table_grad(batch.neighbours, s.width);
  SparseGradient predictors_grad(batch.candidates, s.width);
  const strew::FusedOptions mean{.reduce = strew::Reduce::mean};

  const auto forward = [&](std::int64_t step) {
    run.timed("draw a batch", [&] { draw(batch, tokens, random[3][step]); });
    run.timed("look up", [&] {
      strew::embedding_bag(ctx, batch.means, table, batch.neighbours, batch.offsets, mean);
      strew::index_select(ctx, batch.rows, predictors, 0, candidates);
    });
    run.timed("score", [&] { score(batch, means_grad); });
    return strew::total(ctx, batch.losses) / s.batch;
  };
  std::vector<double> losses;
  const auto state = [&](State& variables) {
    variables.keep("embeddings", table);
    variables.keep("predictors", predictors);
    variables.keep("loss", losses);
  };
  run.steps("step", s.steps, state, [&](std::int64_t step) {
    losses.push_back(forward(step));
    run.timed("sparse backward", [&] {
      table_grad.count =
          strew::embedding_bag_sparse_backward(ctx, table_grad.rows, table_grad.sums, table,
                                               batch.neighbours, batch.offsets, means_grad, mean);
      predictors_grad.count = strew::index_select_sparse_backward(
          ctx, predictors_grad.rows, predictors_grad.sums, words, 0, candidates, batch.rows);
    });
    run.timed("update rows", [&] {
      descend(table, table_grad, static_cast<float>(s.rate));
      descend(predictors, predictors_grad, static_cast<float>(s.rate));
    });
    run.report(text("loss ", losses.back()));
    return std::isfinite(losses.back());
  });

  const double after = forward(0);
  run.check(after < losses[0], "the loss of the first batch falls",
            text(losses[0], " to ", after, after < losses[0] ? "" : "; try a lower --rate"));
  if (s == Settings{.steps = s.steps}) {
    double error = 0;
    for (std::size_t i = 0; i < std::min(losses.size(), std::size(pytorch_losses)); ++i)
      error += std::abs(losses[i] / pytorch_losses[i] - 1);
    run.check_at_most(error, 3e-6, "the first losses are PyTorch's");
  }
  if (!s.tokens) run.save("input/tokens", tokens);
  run.save("embeddings", table);
  run.save("predictors", predictors);
  run.save("loss", tensor_of(losses));
}

}  // namespace embed

int main(int argc, char** argv) {
  embed::Settings s;
  constexpr int most = 1 << 30;
  Program program("strew-embed", "Trains word embeddings on a sequence of tokens.");
  program.parameter("tokens", s.tokens, "Word numbers, from 0; by default a generated text");
  program.parameter("steps", s.steps, "Batches to train on", {1, most});
  program.parameter("batch", s.batch, "Examples in a batch", {1, most});
  program.parameter("width", s.width, "Numbers in an embedding", {1, most});
  program.parameter("window", s.window, "Neighbours on each side of a word", {1, 1000});
  program.parameter("negatives", s.negatives, "Random words to tell each true one from", {1, most});
  program.parameter("seed", s.seed, "Of all random numbers", {0, most});
  program.parameter("rate", s.rate, "The learning rate, for each example", positive);
  program.may_change("steps");
  return program.main(argc, argv, [&](Run& run) { embed::train(run, s); });
}

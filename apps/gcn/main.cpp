// A graph convolution network of two layers, as Kipf and Welling describe it. Each layer is a dense
// product, and then a weighted sum over every node's neighbours. One plan serves all four sums.

#include <strew/app.hpp>
#include "dense.hpp"
#include "graph.hpp"

namespace gcn {

struct Settings {
  GraphSettings graph{};
  int steps = 100;
  int hidden = 16;
  int train_percent = 10;
  int seed = 0;
  double rate = 0.01;

  bool operator==(const Settings&) const = default;
};

/// PyTorch's first losses with the default settings, from benchmarks/applications.py --golden.
constexpr double pytorch_losses[] = {1.3695548, 1.3564229, 1.3432757};

/// For each message, 1 / sqrt(degree of its source * degree of its destination).
Vector<float> message_weights(strew::Context& ctx, const Matrix<int>& messages, int nodes) {
  const auto degrees = new_vector<float>("the degrees", nodes);
  Vector<float> weights = new_vector<float>("the weights", messages.extent_int(0));
  Kokkos::deep_copy(weights, 1);
  strew::index_reduce(ctx, degrees, 0, Kokkos::subview(messages, Kokkos::ALL, 0), weights);
  for_each(
      "weights", weights.extent_int(0), KOKKOS_LAMBDA(int m) {
        weights(m) = 1 / sqrtf(degrees(messages(m, 0)) * degrees(messages(m, 1)));
      });
  return weights;
}

/// The columns of the train/test mask. A labelled node has a 1 in exactly one of them.
enum Role { trained, held_out };
Matrix<float> draw_roles(const Vector<int>& labels, int train_percent, Random random) {
  Matrix<float> roles = new_matrix<float>("the roles", labels.extent_int(0), 2);
  for_each(
      "roles", labels.extent_int(0), KOKKOS_LAMBDA(int i) {
        if (labels(i) >= 0) roles(i, random.below(i, 100) < train_percent ? trained : held_out) = 1;
      });
  return roles;
}

/// Zeroes the values where `gate` is not positive: ReLU and, on a gradient, its derivative.
void rectify(const Matrix<float>& values, const Matrix<float>& gate) {
  const int width = values.extent_int(1);
  for_each(
      "rectify", values.extent_int(0), KOKKOS_LAMBDA(int i) {
        for (int j = 0; j < width; ++j) values(i, j) = gate(i, j) > 0 ? values(i, j) : 0;
      });
}

struct Evaluation {
  Vector<int> predicted;
  Vector<float> correct;
  Vector<float> losses;
  Matrix<float> scores_grad;
};

/// Predicts every node's class. For training nodes it also computes the cross-entropy, and the
/// gradient of its mean.
void evaluate_scores(const Evaluation& out, const Matrix<float>& scores, const Vector<int>& labels,
                     const Matrix<float>& roles, float trained_nodes) {
  const int classes = scores.extent_int(1);
  for_each(
      "judge", labels.extent_int(0), KOKKOS_LAMBDA(int i) {
        int best = 0;
        for (int c = 1; c < classes; ++c) best = scores(i, c) > scores(i, best) ? c : best;
        out.predicted(i) = best;
        out.correct(i) = best == labels(i) ? 1 : 0;
        if (roles(i, trained) == 0) return;
        float sum = 0;
        for (int c = 0; c < classes; ++c)
          sum += out.scores_grad(i, c) = expf(scores(i, c) - scores(i, best));
        out.losses(i) = logf(sum) + (scores(i, best) - scores(i, labels(i)));
        for (int c = 0; c < classes; ++c) {
          const float wanted = c == labels(i) ? 1 : 0;
          out.scores_grad(i, c) = (out.scores_grad(i, c) / sum - wanted) / trained_nodes;
        }
      });
}

void train(Run& run, const Settings& s) {
  strew::Context& ctx = run.context();
  const Random random{static_cast<std::uint64_t>(s.seed)};
  const Graph graph = make_graph(run, s.graph, random[0]);
  const int nodes = graph.labels.extent_int(0);
  const int classes = largest(graph.labels) + 1;
  const Matrix<int> messages = messages_of(run, graph);
  const Matrix<float> roles = draw_roles(graph.labels, s.train_percent, random[1]);
  const auto tested = Kokkos::subview(roles, Kokkos::ALL, int{held_out});
  const double trained_nodes = strew::total(ctx, Kokkos::subview(roles, Kokkos::ALL, int{trained}));
  const double tested_nodes = strew::total(ctx, tested);
  run.say(text(nodes, " nodes, ", messages.extent(0), " messages, ", graph.features.extent(1),
               " features, ", classes, " classes; ", trained_nodes, " nodes to train on"));
  if (trained_nodes == 0 || tested_nodes == 0)
    throw strew::ArgumentError(
        "some labels must be trained on, and some held out; change --train-percent");

  const strew::EdgePlan plan(ctx, Kokkos::subview(messages, Kokkos::ALL, 0), nodes,
                             Kokkos::subview(messages, Kokkos::ALL, 1), nodes);
  const auto weights = message_weights(ctx, messages, nodes);
  const strew::FusedOptions weighted{.weights = weights, .include_self = false};
  const Dense first(nodes, graph.features.extent_int(1), s.hidden, random[2]);
  const Dense second(nodes, s.hidden, classes, random[3]);
  const auto per_node = [&](int width) { return new_matrix<float>("a layer", nodes, width); };
  const Matrix<float> first_sent = per_node(s.hidden);  // what a node sends along its edges
  const Matrix<float> second_sent = per_node(classes);
  const Matrix<float> hidden = per_node(s.hidden);
  const Matrix<float> hidden_grad = per_node(s.hidden);
  const Matrix<float> scores = per_node(classes);
  const Evaluation evaluation{new_vector<int>("a verdict", nodes),
                              new_vector<float>("a verdict", nodes),
                              new_vector<float>("a verdict", nodes), per_node(classes)};

  std::vector<double> losses;
  std::vector<double> accuracies;
  const auto forward = [&] {
    run.timed("dense layers", [&] { multiply(first_sent, graph.features, first.weights); });
    run.timed("neighbours", [&] { plan.reduce(ctx, hidden, first_sent, weighted); });
    run.timed("ReLU", [&] { rectify(hidden, hidden); });
    run.timed("dense layers", [&] { multiply(second_sent, hidden, second.weights); });
    run.timed("neighbours", [&] { plan.reduce(ctx, scores, second_sent, weighted); });
    run.timed("loss", [&] {
      evaluate_scores(evaluation, scores, graph.labels, roles, static_cast<float>(trained_nodes));
      losses.push_back(strew::total(ctx, evaluation.losses) / trained_nodes);
      accuracies.push_back(strew::dot(ctx, evaluation.correct, tested) / tested_nodes);
    });
  };
  const Matrix<float> first_sent_grad = per_node(s.hidden);
  const Matrix<float> second_sent_grad = per_node(classes);
  const auto state = [&](State& variables) {
    variables.keep("weights1", first.weights);
    variables.keep("moments1", first.moments);
    variables.keep("weights2", second.weights);
    variables.keep("moments2", second.moments);
    variables.keep("loss", losses);
    variables.keep("accuracy", accuracies);
  };
  run.steps("epoch", s.steps, state, [&](std::int64_t step) {
    forward();
    run.timed("neighbours, backward", [&] {
      plan.reduce_backward(ctx, {.src = second_sent_grad}, scores, second_sent,
                           evaluation.scores_grad, weighted);
    });
    run.timed("dense, backward", [&] {
      find_gradient(ctx, second, hidden, second_sent_grad);
      input_gradient(hidden_grad, second, second_sent_grad);
    });
    run.timed("ReLU", [&] { rectify(hidden_grad, hidden); });
    run.timed("neighbours, backward", [&] {
      plan.reduce_backward(ctx, {.src = first_sent_grad}, hidden, first_sent, hidden_grad,
                           weighted);
    });
    run.timed("dense, backward",
              [&] { find_gradient(ctx, first, graph.features, first_sent_grad); });
    run.timed("Adam", [&] {
      descend(first, s.rate, step);
      descend(second, s.rate, step);
    });
    run.report(text("loss ", losses.back(), ", held-out accuracy ", accuracies.back()));
    return std::isfinite(losses.back());
  });

  forward();
  run.check(losses.back() < losses[0], "the loss falls", text(losses[0], " to ", losses.back()));
  if (s == Settings{.steps = s.steps, .seed = s.seed} && s.steps >= 50) {
    run.check(accuracies.back() >= 0.9, "the planted classes are found",
              text("held-out accuracy ", accuracies.back(), ", at least 0.9"));
  }
  if (s == Settings{.steps = s.steps}) {
    double error = 0;
    for (std::size_t i = 0; i < std::min(losses.size(), std::size(pytorch_losses)); ++i)
      error += std::abs(losses[i] / pytorch_losses[i] - 1);
    run.check_at_most(error, 1e-5, "the first losses are PyTorch's");
  }
  if (!s.graph.edges) run.save("input/edges", graph.edges);
  if (!s.graph.features) run.save("input/features", graph.features);
  if (!s.graph.labels) run.save("input/labels", graph.labels);
  run.save("weights1", first.weights);
  run.save("weights2", second.weights);
  run.save("scores", scores);
  run.save("predicted", evaluation.predicted);
  run.save("held_out", tested);
  run.save("loss", tensor_of(losses));
  run.save("accuracy", tensor_of(accuracies));
}

}  // namespace gcn

int main(int argc, char** argv) {
  using namespace gcn;
  Settings s;
  GraphSettings& graph = s.graph;
  constexpr int most = 1 << 30;
  Program program("strew-gcn", "Trains a graph convolution network to classify nodes.");
  program.parameter("edges", graph.edges, "Pairs of nodes; by default a planted partition");
  program.parameter("labels", graph.labels,
                    "Each node's class from 0, negative if unknown; by default in turn");
  program.parameter("features", graph.features, "A row for each node; by default seeded");
  program.parameter("index-base", graph.index_base, "The number of the first node", {0, 1});
  program.parameter("nodes", graph.nodes, "Of the planted partition", {2, most});
  program.parameter("classes", graph.classes, "Where there are no --labels", {2, most});
  program.parameter("steps", s.steps, "Epochs to train", {1, most});
  program.parameter("hidden", s.hidden, "The width of the hidden layer", {1, most});
  program.parameter("train-percent", s.train_percent, "Of the labels; the rest is held out",
                    {1, 99});
  program.parameter("seed", s.seed, "Of all random numbers", {0, most});
  program.parameter("rate", s.rate, "Adam's learning rate", positive);
  program.needs("features", "labels");
  program.needs("labels", "features");
  program.needs("labels", "edges");
  program.excludes("edges", "nodes");
  program.excludes("labels", "classes");
  program.may_change("steps");
  return program.main(argc, argv, [&](Run& run) { train(run, s); });
}

#pragma once

// The graph to learn on: the user's, or a planted partition.

#include <algorithm>
#include <climits>

#include <strew/app.hpp>

namespace gcn {

using namespace strew::app;

struct GraphSettings {
  Input edges{};
  Input features{};
  Input labels{};
  int index_base = 0;
  int nodes = 4000;
  int classes = 4;

  bool operator==(const GraphSettings&) const = default;
};

struct Graph {
  Matrix<int> edges;
  Matrix<float> features;
  Vector<int> labels;  // negative for an unlabelled node
};

/// Node i is in class i % classes. Of the 8 edges that start at it, 4 stay within that class.
inline Matrix<int> planted_edges(int nodes, int classes, Random random) {
  Matrix<int> edges = new_matrix<int>("the graph", std::int64_t{8} * nodes, 2);
  for_each(
      "edges", edges.extent_int(0), KOKKOS_LAMBDA(int e) {
        const int label = e / 8 % classes;
        const int peers = (nodes - 1 - label) / classes + 1;
        edges(e, 0) = e / 8;
        edges(e, 1) = e % 8 < 4 ? label + classes * random.below(e, peers) : random.below(e, nodes);
      });
  return edges;
}

inline Vector<int> labels_in_turn(int nodes, int classes) {
  Vector<int> labels = new_vector<int>("the labels", nodes);
  for_each(
      "labels", nodes, KOKKOS_LAMBDA(int i) { labels(i) = i % classes; });
  return labels;
}

/// Noise plus a class signal that is too weak to classify a node without its neighbours' features.
inline Matrix<float> seeded_features(const Vector<int>& labels, Random random) {
  Matrix<float> features = random_matrix("the features", labels.extent_int(0), 32, 1, random[0]);
  for_each(
      "features", labels.extent_int(0), KOKKOS_LAMBDA(int i) {
        for (int j = 0; j < features.extent_int(1); ++j)
          features(i, j) += 0.2F * random[1][labels(i)].centred(j);
      });
  return features;
}

inline Graph make_graph(Run& run, const GraphSettings& s, Random random) {
  const auto read_edges = [&](int nodes) {
    return to_matrix<int>(run, s.edges.read_indices({any_extent, 2}, s.index_base, nodes));
  };
  if (s.labels) {
    const auto labels = to_vector<int>(run, s.labels.read(strew::DType::int32, {any_extent}));
    const int nodes = labels.extent_int(0);
    if (const int last = largest(labels); last < 1 || last >= nodes)
      s.labels.reject(text("its highest class is ", last, ", but must be from 1 to ", nodes - 1));
    return {read_edges(nodes),
            to_matrix<float>(run, s.features.read(strew::DType::float32, {nodes, any_extent})),
            labels};
  }
  const Matrix<int> edges =
      s.edges ? read_edges(INT_MAX) : planted_edges(s.nodes, s.classes, random[0]);
  const int nodes = largest(Vector<int>(edges.data(), edges.size())) + 1;
  const Vector<int> labels = labels_in_turn(nodes, s.classes);
  return {edges, seeded_features(labels, random[1]), labels};
}

/// Each pair of neighbours once in each direction, and a loop at every node: (to, from), sorted.
inline Matrix<int> messages_of(Run& run, const Graph& graph) {
  const auto edges = on_host(graph.edges);
  std::vector<std::array<int, 2>> pairs;
  pairs.reserve(edges.size() + graph.labels.size());
  for (int i = 0; i < graph.labels.extent_int(0); ++i) pairs.push_back({i, i});
  for (int e = 0; e < edges.extent_int(0); ++e) {
    pairs.push_back({edges(e, 0), edges(e, 1)});
    pairs.push_back({edges(e, 1), edges(e, 0)});
  }
  std::sort(pairs.begin(), pairs.end());
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  return to_matrix<int>(run, tensor_of(pairs));
}

}  // namespace gcn

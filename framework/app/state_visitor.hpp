#pragma once

#include "framework/app/field_file.hpp"
#include "strew/app/state.hpp"

namespace strew::detail {

/// One pass over a loop's state: to check it, to write it or to restore it.
class StateVisitor {
 public:
  using Visit = std::function<void(const app::NamedArray&)>;

  /// `stored` is the state of the checkpoint, if one is being restored.
  static void pass(const app::StateFunction& state, const Ranks& ranks, const Visit& visit,
                   const std::vector<StoredField>* stored = nullptr) {
    StateVisitor visitor(ranks, visit, stored);
    app::State handle(visitor);
    state(handle);
  }

 private:
  friend class app::State;
  StateVisitor(const Ranks& ranks, const Visit& visit, const std::vector<StoredField>* stored)
      : ranks_(ranks), visit_(visit), stored_(stored) {}

  const Ranks& ranks_;
  const Visit& visit_;
  const std::vector<StoredField>* stored_;
};

/// Throws ArgumentError if no checkpoint could hold the state. Returns its bytes on this rank.
int64_t check_state(Ranks& ranks, const app::StateFunction& state);

}  // namespace strew::detail

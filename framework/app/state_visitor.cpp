#include "framework/app/state_visitor.hpp"

#include "framework/program/process/sharding.hpp"

namespace strew {

int64_t detail::check_state(Ranks& ranks, const app::StateFunction& state) {
  std::vector<StoredField> fields;
  int64_t bytes = 0;
  StateVisitor::pass(state, ranks, [&](const app::NamedArray& variable) {
    check_field_name(variable.name, fields);
    fields.push_back({variable.name, variable.values.dtype(), FieldPart(ranks, variable).whole});
    bytes += variable.values.size() * variable.values.element_bytes();
  });
  return bytes;
}

void app::State::visit(const std::string& name, const ConstTensor& writable, Rows rows) {
  visitor_.visit_({name, writable, rows});
}

std::optional<std::int64_t> app::State::stored_rows(const std::string& name, Rows rows) const {
  using detail::Sharding;
  if (visitor_.stored_ == nullptr) return std::nullopt;
  for (const detail::StoredField& field : *visitor_.stored_) {
    if (field.name != name) continue;
    const RowRange own = rows_for(
        visitor_.ranks_, rows == Rows::share ? Sharding::even : Sharding::replicated, field.shape);
    return own.last - own.first;
  }
  return std::nullopt;
}

}  // namespace strew

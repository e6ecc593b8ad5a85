#pragma once

// A tensor whose rows are spread over the ranks.

#include "framework/core/ranks.hpp"
#include "framework/core/window.hpp"

namespace strew::detail {

/// All rows on the first rank; an equal part on each; all on each.
enum class Spread : std::uint8_t { first, even, every };

/// One rank alone knows only `first`.
inline Spread evenly(const Ranks& ranks) { return ranks.size() > 1 ? Spread::even : Spread::first; }

RowRange rows_for(const Ranks& ranks, Spread spread, const Shape& shape);

struct Share {
  ConstTensor whole;  ///< a stand-in
  Spread spread = Spread::first;
  ConstTensor part{};
  bool is_guess = false;  ///< in a dry run: the shape depends on data
};

/// The position in the whole of the first element of this rank's part.
int64_t first_position(const Ranks& ranks, const Share& share);

/// In host memory, unless it has the type already. Throws ArgumentError for a value that does not
/// fit.
Share converted(const Runtime& runtime, const Ranks& ranks, Share share, DType dtype);

/// Each rank gets the box that it asks for, packed in the kernels' memory.
ConstTensor fetch_box(const Runtime& runtime, Ranks& ranks, const Share& share, const Box& box);

}  // namespace strew::detail

#include "ops/kernels/exact/cpu/long_tiles.hpp"

namespace strew::detail {

void LongTile::add(int64_t place, double term) {
  const auto entry_of = [&]<class T>(std::unique_ptr<T[]>& array) -> T& {
    if (!array) array = std::make_unique<T[]>(static_cast<std::size_t>(cells_));
    return array[static_cast<std::size_t>(place)];
  };
  const Digits parts = digits_of(term);
  if ((parts.marks & mark::not_a_number) != 0)
    entry_of(marks_) |= static_cast<std::uint8_t>(parts.marks);
  int64_t carry = 0;
  for (int i = 0; i < std::ssize(parts.digits) || carry != 0; ++i) {
    if (i < std::ssize(parts.digits)) carry += parts.digits[i];
    if (carry == 0) continue;
    std::int32_t& digit = entry_of(digits_[parts.first + i]);
    const int64_t sum = digit + carry;
    digit = static_cast<std::int32_t>(sum);
    carry = (sum - digit) >> limb_bits;
  }
}

int64_t LongTile::bytes_held() const {
  int64_t bytes = bytes_of<LongTile> + (marks_ ? cells_ : 0);
  for (const auto& digit : digits_) bytes += digit ? cells_ * bytes_of<std::int32_t> : 0;
  return bytes;
}

void LongTiles::add(const TileLayout& layout, const TermLog& log) {
  {
    const std::lock_guard lock(locks_.front());
    if (tiles_.empty()) tiles_.resize(static_cast<std::size_t>(layout.tiles()));
  }
  for (std::size_t tile = 0; tile < tiles_.size(); ++tile) {
    const std::span<const Term> terms = log.in_tile(static_cast<int64_t>(tile));
    if (terms.empty()) continue;
    const std::lock_guard lock(locks_[tile % locks_.size()]);
    if (!tiles_[tile]) tiles_[tile] = std::make_unique<LongTile>(layout.tile_cells());
    for (const Term& term : terms) tiles_[tile]->add(layout.place_in_tile(term.cell), term.value);
  }
}

int64_t LongTiles::bytes_held() const {
  int64_t bytes = std::ssize(tiles_) * bytes_of<void*>;
  for (const auto& tile : tiles_) bytes += tile ? tile->bytes_held() : 0;
  return bytes;
}

}  // namespace strew::detail

#include "framework/io/dataset/array_cache.hpp"

#include "framework/io/array/stored_array.hpp"

namespace strew::detail {
namespace {

constexpr std::size_t most_cached_arrays = 4;
thread_local ArrayCache* current_cache = nullptr;

}  // namespace

ArrayCache::ArrayCache() : outer_(std::exchange(current_cache, this)) {}
ArrayCache::~ArrayCache() { current_cache = outer_; }

std::shared_ptr<const StoredArray> ArrayCache::open(const DatasetSource& source) {
  if (current_cache == nullptr) return std::make_shared<const StoredArray>(source);
  auto& arrays = current_cache->arrays_;
  if (const auto found = arrays.find(source); found != arrays.end()) return found->second;
  auto array = std::make_shared<const StoredArray>(source);
  if (!array->is_virtual()) return array;
  if (arrays.size() == most_cached_arrays) arrays.erase(arrays.begin());
  return arrays[source] = std::move(array);
}

}  // namespace strew::detail

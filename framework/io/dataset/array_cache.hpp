#pragma once

#include <map>
#include <memory>

#include "framework/io/dataset/dataset.hpp"

namespace strew::detail {

class StoredArray;

/// While it lives, this thread keeps a few virtual datasets open. A run opens each input several
/// times, and one with many sources or blocks can take seconds to open.
class ArrayCache {
 public:
  ArrayCache();
  ArrayCache(const ArrayCache&) = delete;
  ArrayCache& operator=(const ArrayCache&) = delete;
  ~ArrayCache();

  /// Works without a cache too. Throws DatasetError.
  static std::shared_ptr<const StoredArray> open(const DatasetSource& source);

 private:
  ArrayCache* outer_;
  std::map<DatasetSource, std::shared_ptr<const StoredArray>> arrays_;
};

}  // namespace strew::detail

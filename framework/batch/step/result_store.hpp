#pragma once

#include <map>
#include <string>

#include "framework/batch/step/sharded_tensor.hpp"

namespace strew::detail {

inline double bytes_spanned(const ConstTensor& tensor) {
  return static_cast<double>(span_of(tensor).length) * static_cast<double>(size_of(tensor.dtype()));
}

/// The results of earlier steps by name. It keeps their total size, which every step asks for.
class ResultStore {
 public:
  void put(const std::string& name, const ShardedTensor& result) {
    erase(name);
    add_size(results_[name] = result, 1);
  }

  void erase(const std::string& name) {
    if (const auto node = results_.extract(name)) add_size(node.mapped(), -1);
  }

  [[nodiscard]] bool contains(const std::string& name) const { return results_.contains(name); }
  [[nodiscard]] const ShardedTensor& at(const std::string& name) const { return results_.at(name); }

  /// On all ranks together, and on this one.
  [[nodiscard]] double whole_bytes() const { return whole_bytes_; }
  [[nodiscard]] double own_bytes() const { return own_bytes_; }

 private:
  void add_size(const ShardedTensor& result, double sign) {
    whole_bytes_ += sign * bytes_spanned(result.whole);
    own_bytes_ += sign * bytes_spanned(result.part);
  }

  std::map<std::string, ShardedTensor> results_;
  double whole_bytes_ = 0;
  double own_bytes_ = 0;
};

}  // namespace strew::detail

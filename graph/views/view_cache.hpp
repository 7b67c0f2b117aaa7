#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>

#include "transport/communicator.hpp"

namespace hubwire {

/// Named views of any type, with least-recently-used eviction. All ranks must use the same views in
/// the same order.
class ViewCache {
 public:
  /// Null if there is no such view. The address is stable until the view is removed.
  template <class View>
  const View* find(std::string_view name) const {
    return static_cast<const View*>(find(name, typeid(View)));
  }

  template <class View>
  const View& insert(std::string_view name, View view, std::uint64_t byte_count) {
    const auto shared = std::make_shared<const View>(std::move(view));
    entries_[std::string(name)] = {shared, &typeid(View), byte_count, ++clock_};
    return *shared;
  }

  void erase_prefix(std::string_view prefix);

  /// Removes the least recently used views until every rank's take at most `max_bytes`. Collective.
  void evict(std::uint64_t max_bytes, Communicator& comm);

  /// Removes the views that some rank lacks. Collective.
  void discard_partial(Communicator& comm);

 private:
  struct Entry {
    std::shared_ptr<const void> view;
    const std::type_info* type;
    std::uint64_t byte_count;
    mutable std::uint64_t last_use;
  };

  const void* find(std::string_view name, const std::type_info& type) const;

  std::map<std::string, Entry, std::less<>> entries_;
  mutable std::uint64_t clock_ = 0;
};

}  // namespace hubwire

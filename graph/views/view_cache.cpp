#include "graph/views/view_cache.hpp"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "transport/collectives/collectives.hpp"

namespace hubwire {

const void* ViewCache::find(std::string_view name, const std::type_info& type) const {
  const auto entry = entries_.find(name);
  if (entry == entries_.end()) return nullptr;
  if (*entry->second.type != type) {
    throw std::logic_error("two view types have the name '" + std::string(name) + "'");
  }
  entry->second.last_use = ++clock_;
  return entry->second.view.get();
}

void ViewCache::erase_prefix(std::string_view prefix) {
  std::erase_if(entries_, [&](const auto& entry) { return entry.first.starts_with(prefix); });
}

void ViewCache::evict(std::uint64_t max_bytes, Communicator& comm) {
  const auto is_over_budget = [&] {
    std::uint64_t byte_count = 0;
    for (const auto& entry : entries_) byte_count += entry.second.byte_count;
    return byte_count > max_bytes;
  };
  while (all_max(comm, is_over_budget())) {
    // Rank 0 chooses, so that all ranks agree even if one has looked up a view by itself.
    const auto oldest = std::ranges::min_element(
        entries_, {}, [](const auto& entry) { return entry.second.last_use; });
    entries_.erase(broadcast(comm, oldest->first));
  }
}

void ViewCache::discard_partial(Communicator& comm) {
  std::string own_names;
  for (const auto& entry : entries_) own_names += entry.first + '\n';
  const std::string root_names = broadcast(comm, own_names);
  std::map<std::string, Entry, std::less<>> complete;
  for (std::string_view names = root_names; !names.empty();) {
    const std::string_view name = names.substr(0, names.find('\n'));
    names.remove_prefix(name.size() + 1);
    const auto entry = entries_.find(name);
    if (all_min(comm, entry != entries_.end())) complete.insert(entries_.extract(entry));
  }
  entries_ = std::move(complete);
}

}  // namespace hubwire

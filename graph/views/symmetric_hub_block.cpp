#include "graph/views/symmetric_hub_block.hpp"

namespace hubwire {

SymmetricHubBlock::SymmetricHubBlock(const Fragment& fragment, int thread_count)
    : fragment_(fragment) {
  // More hubs would exceed the shared cache, and a paired arc would then cost as much as two arcs.
  constexpr std::size_t kMaxHubCount = 1 << 18;
  const std::uint32_t min_degree = 8 * thread_count;
  std::vector<LocalId> hubs;
  for (LocalId vertex = 0; vertex < fragment.local_count(); ++vertex) {
    if (fragment.degrees[vertex] >= min_degree) hubs.push_back(vertex);
  }
  std::ranges::stable_sort(hubs, std::greater(), [&](LocalId v) { return fragment.degrees[v]; });
  hubs.resize(std::min(hubs.size(), kMaxHubCount));
  hubs_ = Array<LocalId>::copy_of(hubs);
  if (fragment.local_count() == fragment.owned_count) return;
  hub_indices_ = Array<LocalId>(fragment.local_count(), kNotHub);
  for (LocalId hub_index = 0; hub_index < hubs.size(); ++hub_index)
    hub_indices_[hubs[hub_index]] = hub_index;
}

}  // namespace hubwire

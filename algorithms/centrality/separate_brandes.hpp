#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/engine.hpp"
#include "core/multi_source/source_list.hpp"

namespace hubwire {

/// Brandes' algorithm with a separate search in each lane: for weights, high diameters and path
/// counts of any size. It allocates its lanes on first use.
class SeparateBrandes {
 public:
  SeparateBrandes(Engine& engine, bool is_weighted);
  SeparateBrandes(const SeparateBrandes&) = delete;
  SeparateBrandes& operator=(const SeparateBrandes&) = delete;
  ~SeparateBrandes();

  /// Adds the dependencies of some sources from index `first` to the owned vertices' `scores`, and
  /// returns their count. Throws InputError if shortest paths can follow a cycle. Collective.
  std::size_t add_dependencies(const SourceList& sources, std::uint64_t first, double* scores);

 private:
  class Lane;

  Engine& engine_;
  bool is_weighted_;
  std::vector<std::unique_ptr<Lane>> lanes_;
};

}  // namespace hubwire

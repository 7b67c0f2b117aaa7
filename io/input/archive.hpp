#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "io/input/byte_source.hpp"

namespace hubwire {

/// Whether a stream that starts with `signature` is a zip or tar archive.
bool is_archive(std::string_view signature);

struct ArchiveMember {
  std::string name;
  std::unique_ptr<ByteSource> source;
};

/// Opens the one graph in the archive at `path`, a regular file. Loads libarchive on first use.
ArchiveMember open_graph_member(const std::string& path);

/// The index of the graph among an archive's file `names`, or an InputError that names `path`.
std::size_t select_graph_member(std::span<const std::string> names, const std::string& path);

}  // namespace hubwire

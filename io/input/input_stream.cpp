#include "io/input/input_stream.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "io/input/archive.hpp"
#include "io/input/decompression.hpp"
#include "io/input/transcoding.hpp"
#include "io/input_file.hpp"
#include "platform/error.hpp"

namespace hubwire {

InputStream open_input_stream(const std::string& path, const std::string& encoding) {
  const std::string name = get_input_name(path);
  InputStream stream{.source = add_decompression(open_byte_source(path), name)};
  std::string signature = peek_signature(stream.source);
  if (is_archive(signature)) {
    // The archive is listed before it is read.
    if (!is_seekable_path(path)) {
      throw InputError(name + " is an archive, which cannot be read from a pipe; give its path");
    }
    ArchiveMember member = open_graph_member(path);
    stream.source = add_decompression(std::move(member.source), name);
    stream.member_name = std::move(member.name);
    signature = peek_signature(stream.source);
  }
  stream.encoding = select_encoding(signature, encoding);
  if (!stream.encoding.empty()) {
    stream.source = add_transcoding(std::move(stream.source), stream.encoding, name);
  }
  return stream;
}

bool is_splittable_file(const std::string& path, const std::string& encoding) {
  if (!is_seekable_path(path)) return false;
  std::unique_ptr<ByteSource> source = open_byte_source(path);
  const std::string signature = peek_signature(source);
  return !is_compressed(signature) && !is_archive(signature) &&
         select_encoding(signature, encoding).empty();
}

std::string get_content_extension(const std::string& path) {
  constexpr std::array<std::string_view, 6> kSuffixes = {".gz",   ".bgz", ".zst",
                                                         ".zstd", ".xz",  ".bz2"};
  const bool has_suffix = std::ranges::count(kSuffixes, get_extension(path)) > 0;
  return get_extension(has_suffix ? path.substr(0, path.rfind('.')) : path);
}

}  // namespace hubwire

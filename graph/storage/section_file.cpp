#include "graph/storage/section_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <cstring>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "platform/parallel_algorithms.hpp"

#include "io/input_file.hpp"

namespace hubwire {
namespace {

static_assert(std::endian::native == std::endian::little);

using Section = std::span<const std::byte>;

constexpr std::array<char, 8> kStoredMagic = {'h', 'u', 'b', 'w', 'i', 'r', 'e', 'G'};
constexpr std::size_t kSectionAlignment = 64;
constexpr std::size_t kChecksumBlock = std::size_t{1} << 20;

struct FileHeader {
  std::array<char, 8> magic = kStoredMagic;
  std::uint64_t version = 0;
};

struct FileTrailer {
  std::uint64_t section_count;
  std::uint64_t directory_checksum;
};

std::uint64_t hash_bytes(Section bytes) {
  return XXH3_64bits(bytes.empty() ? "" : static_cast<const void*>(bytes.data()), bytes.size());
}

/// A section's checksum is the hash of its block hashes, which are computed in parallel.
std::vector<std::uint64_t> compute_checksums(std::span<const Section> sections, ThreadPool& pool) {
  std::vector<Section> blocks;
  std::vector<std::size_t> starts{0};
  for (const Section section : sections) {
    for (std::size_t position = 0; position < section.size(); position += kChecksumBlock) {
      blocks.push_back(
          section.subspan(position, std::min(kChecksumBlock, section.size() - position)));
    }
    starts.push_back(blocks.size());
  }
  std::vector<std::uint64_t> hashes(blocks.size());
  pool.parallel_for_tasks(blocks.size(),
                          [&](std::size_t i, int) { hashes[i] = hash_bytes(blocks[i]); });
  std::vector<std::uint64_t> checksums(sections.size());
  for (std::size_t i = 0; i < sections.size(); ++i) {
    checksums[i] =
        hash_bytes(std::as_bytes(std::span(hashes).subspan(starts[i], starts[i + 1] - starts[i])));
  }
  return checksums;
}

template <class T>
T read_struct(Section bytes, std::size_t offset) {
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

}  // namespace

SectionWriter::SectionWriter(OutputFile& file, ThreadPool& pool, std::uint64_t version)
    : file_(file), pool_(pool) {
  const FileHeader header{.version = version};
  write(std::as_bytes(std::span(&header, 1)));
}

void SectionWriter::write(Section bytes) {
  file_.write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  byte_count_ += bytes.size();
}

void SectionWriter::write_bytes(const std::string& name, Section bytes) {
  constexpr std::array<std::byte, kSectionAlignment> kPadding{};
  write(std::span(kPadding).first(-byte_count_ % kSectionAlignment));
  SectionEntry entry{{}, byte_count_, bytes.size(), compute_checksums({&bytes, 1}, pool_)[0]};
  if (name.size() > entry.name.size())
    throw std::length_error("the section name '" + name + "' exceeds 40 bytes");
  name.copy(entry.name.data(), name.size());
  directory_.push_back(entry);
  write(bytes);
}

std::uint64_t SectionWriter::finish() {
  const Section directory = std::as_bytes(std::span(directory_));
  const FileTrailer trailer{directory_.size(), hash_bytes(directory)};
  write(directory);
  write(std::as_bytes(std::span(&trailer, 1)));
  return trailer.directory_checksum;
}

SectionFile::SectionFile(std::string path) : path_(std::move(path)) {
  map();
  const auto header = read_struct<FileHeader>(bytes_, 0);
  require(header.magic == kStoredMagic && header.version > 0, "header");
  if (header.version > kMaxStoredVersion) {
    throw InputError(fmt::format(
        "{} has format version {}, and this hubwire reads up to {}; use a newer release", path_,
        header.version, kMaxStoredVersion));
  }
  read_directory();
}

void SectionFile::map() {
  const int descriptor = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) throw InputError(format_errno("cannot read " + path_));
  struct stat status {};
  const bool has_valid_size =
      fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
      std::cmp_greater_equal(status.st_size, sizeof(FileHeader) + sizeof(FileTrailer));
  const std::size_t size = status.st_size;
  void* start = has_valid_size ? mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_NORESERVE, descriptor, 0)
                               : nullptr;
  const std::string failure = start == MAP_FAILED ? format_errno("cannot map " + path_) : "";
  close(descriptor);
  require(has_valid_size, "length");
  if (start == MAP_FAILED) throw RunError(failure);
  mapping_ = {start, [size](void* mapped) { munmap(mapped, size); }};
  bytes_ = {static_cast<std::byte*>(start), size};
}

void SectionFile::read_directory() {
  const std::size_t end = bytes_.size() - sizeof(FileTrailer);
  const auto trailer = read_struct<FileTrailer>(bytes_, end);
  require(trailer.section_count <= end / sizeof(SectionEntry), "length");
  const std::size_t start = end - trailer.section_count * sizeof(SectionEntry);
  directory_checksum_ = hash_bytes(bytes_.subspan(start, end - start));
  require(directory_checksum_ == trailer.directory_checksum, "directory");
  for (std::size_t position = start; position < end; position += sizeof(SectionEntry)) {
    const auto entry = read_struct<SectionEntry>(bytes_, position);
    require(entry.offset % kSectionAlignment == 0 && entry.offset <= start &&
                entry.byte_count <= start - entry.offset,
            "directory");
    directory_[{entry.name.data(), strnlen(entry.name.data(), entry.name.size())}] = entry;
  }
}

void SectionFile::require(bool is_valid, std::string_view subject) const {
  if (is_valid) return;
  throw InputError(
      fmt::format("{} is corrupt (invalid {}); prepare the graph again", path_, subject));
}

bool SectionFile::has_prefix(const std::string& prefix) const {
  const auto first = directory_.lower_bound(prefix);
  return first != directory_.end() && first->first.starts_with(prefix);
}

std::vector<std::string> SectionFile::list_sections() const {
  std::vector<std::string> names;
  names.reserve(directory_.size());
  for (const auto& entry : directory_) names.push_back(entry.first);
  return names;
}

std::span<std::byte> SectionFile::find_section(const std::string& name) const {
  const auto found = directory_.find(name);
  require(found != directory_.end(), "directory");
  return bytes_.subspan(found->second.offset, found->second.byte_count);
}

void SectionFile::verify_checksums(const std::string& prefix, ThreadPool& pool) const {
  const auto first = directory_.lower_bound(prefix);
  std::vector<Section> sections;
  for (auto position = first; position != directory_.end() && position->first.starts_with(prefix);
       ++position) {
    sections.emplace_back(find_section(position->first));
  }
  auto entry = first;
  for (const std::uint64_t checksum : compute_checksums(sections, pool)) {
    require(checksum == entry->second.checksum, "checksum of " + entry->first);
    ++entry;
  }
}

std::string SectionFile::read_text(const std::string& name) const {
  const Array<char> characters = map_array<char>(name);
  return {characters.begin(), characters.end()};
}

StringTable SectionFile::map_strings(const std::string& name, ThreadPool& pool) const {
  StringTable table{map_array<std::uint64_t>(name + "/ends"), map_array<char>(name + "/bytes")};
  require(is_true_for_all(pool, table.size(),
                          [&](std::size_t i) { return table.start(i) <= table.ends[i]; }) &&
              table.start(table.size()) <= table.bytes.size(),
          name);
  return table;
}

bool has_magic_prefix(const std::string& path) {
  std::array<char, kStoredMagic.size()> prefix = kStoredMagic;
  InputFile(path).read(prefix);
  return prefix == kStoredMagic;
}

}  // namespace hubwire

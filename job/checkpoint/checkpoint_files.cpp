#include "job/checkpoint/checkpoint_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "io/output_file.hpp"
#include "platform/error.hpp"

namespace hubwire {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CheckpointManifest::Part, vertices, checksum)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CheckpointManifest, settings, generation, step, item_bytes,
                                   parts)

namespace {

constexpr int kCheckpointVersion = 1;
constexpr std::string_view kManifestName = "hubwire-checkpoint.json";
constexpr std::string_view kPartPrefix = "hubwire-checkpoint-";

std::uint64_t compute_checksum(const nlohmann::json& contents) {
  const std::string text = contents.dump();
  return XXH3_64bits(text.data(), text.size());
}

}  // namespace

std::string CheckpointManifest::to_text() const {
  const nlohmann::json contents = *this;
  const nlohmann::json document = {{"version", kCheckpointVersion},
                                   {"checksum", compute_checksum(contents)},
                                   {"contents", contents}};
  return document.dump(2) + '\n';
}

CheckpointFiles::~CheckpointFiles() {
  if (descriptor_ >= 0) close(descriptor_);
}

void CheckpointFiles::open(bool should_lock) {
  std::error_code ignored;
  std::filesystem::create_directories(directory_, ignored);
  descriptor_ = ::open(directory_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor_ < 0 || access(directory_.c_str(), W_OK) != 0) {
    throw InputError(
        format_errno("cannot write to the checkpoint directory " + directory_.string()));
  }
  if (should_lock) lock_.emplace(directory_);
}

void CheckpointFiles::validate_lock() const {
  if (lock_) lock_->validate();
}

std::string CheckpointFiles::read_manifest() const {
  if (!std::filesystem::exists(directory_ / kManifestName)) return "";
  std::ostringstream text;
  if (!(text << std::ifstream(directory_ / kManifestName).rdbuf())) reject("cannot be read");
  return text.str();
}

CheckpointManifest CheckpointFiles::parse_manifest(const std::string& text) const {
  try {
    const auto document = nlohmann::json::parse(text);
    if (document.at("version") != kCheckpointVersion) reject("is from a newer hubwire");
    if (document.at("checksum") != compute_checksum(document.at("contents"))) reject("is damaged");
    return document.at("contents").get<CheckpointManifest>();
  } catch (const nlohmann::json::exception&) {
    reject("is damaged");
  }
}

std::size_t CheckpointFiles::get_part_word_count(const CheckpointManifest& manifest,
                                                 std::size_t part) const {
  std::error_code error;
  const auto bytes = std::filesystem::file_size(make_part_path(manifest.generation, part), error);
  return error ? 0 : bytes / sizeof(std::uint64_t);
}

Array<std::uint64_t> CheckpointFiles::read_part(const CheckpointManifest& manifest,
                                                std::size_t part, std::size_t word_count) const {
  const std::filesystem::path path = make_part_path(manifest.generation, part);
  Array<std::uint64_t> contents(word_count);
  const std::size_t size = contents.span().size_bytes();
  if (!std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(contents.data()), size) ||
      XXH3_64bits(contents.data(), size) != manifest.parts[part].checksum) {
    reject(
        fmt::format("is damaged: {} is missing, truncated or modified", path.filename().string()));
  }
  return contents;
}

std::uint64_t CheckpointFiles::write_part(std::uint64_t generation, std::size_t part,
                                          std::span<const std::uint64_t> words) const {
  write_durably(make_part_path(generation, part),
                {reinterpret_cast<const char*>(words.data()), words.size_bytes()});
  return XXH3_64bits(words.data(), words.size_bytes());
}

void CheckpointFiles::commit(const CheckpointManifest& manifest) const {
  write_durably(directory_ / kManifestName, manifest.to_text());
}

void CheckpointFiles::remove_manifest() const {
  std::filesystem::remove(directory_ / kManifestName);
}

void CheckpointFiles::remove_part(std::uint64_t generation, std::size_t part) const {
  std::error_code ignored;
  std::filesystem::remove(make_part_path(generation, part), ignored);
}

void CheckpointFiles::remove_other_parts(std::optional<std::uint64_t> kept_generation) const {
  for (const auto& entry : std::filesystem::directory_iterator(directory_)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(kPartPrefix)) continue;
    std::uint64_t generation = 0;
    std::size_t part = 0;
    char separator = 0;
    std::istringstream(name.substr(kPartPrefix.size())) >> generation >> separator >> part;
    // Only a name that hubwire would write round-trips.
    if (make_part_path(generation, part).filename() == name && generation != kept_generation) {
      remove_part(generation, part);
    }
  }
}

void CheckpointFiles::reject(std::string_view problem) const {
  throw InputError(
      fmt::format("the checkpoint in {} {}; to start from the beginning, delete its {}",
                  directory_.string(), problem, kManifestName));
}

std::filesystem::path CheckpointFiles::make_part_path(std::uint64_t generation,
                                                      std::size_t part) const {
  return directory_ / fmt::format("{}{}-{}.part", kPartPrefix, generation, part);
}

void CheckpointFiles::write_durably(const std::filesystem::path& path,
                                    std::string_view bytes) const {
  OutputFile file(path);
  file.write(bytes);
  file.flush_to_disk();
  file.commit();
  fsync(descriptor_);
}

}  // namespace hubwire

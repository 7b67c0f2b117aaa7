#include "job/checkpoint/fingerprint.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <bit>
#include <set>

namespace hubwire {
namespace {

std::uint64_t hash_text(std::string_view text, std::uint64_t seed) {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

std::uint64_t hash_words(std::array<std::uint64_t, 3> words) {
  return XXH3_64bits(words.data(), sizeof words);
}

std::uint64_t hash_records(const EdgeChunk& chunk, const Fragment& fragment,
                           FingerprintScope scope) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < chunk.size(); ++i) {
    const auto [source, target] = chunk.narrow[i];
    if (source >= fragment.owned_count) continue;
    const double weight = !scope.has_weights || chunk.weights.empty() ? 1 : chunk.weights[i];
    const std::uint64_t hash = hash_words({fragment.global_ids[source], fragment.global_ids[target],
                                           std::bit_cast<std::uint64_t>(weight)});
    sum += !scope.has_fields || chunk.fields.empty() ? hash : hash_text(chunk.fields[i], hash);
  }
  return sum;
}

std::uint64_t hash_vertices(const Dictionary& dictionary, FingerprintScope scope, int rank) {
  const auto* names = std::get_if<StringTable>(&dictionary.keys);
  const auto* numbers = std::get_if<Array<std::uint64_t>>(&dictionary.keys);
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < dictionary.distribution.size(rank); ++i) {
    const std::uint64_t key = names != nullptr ? hash_text((*names)[i], 0) : (*numbers)[i];
    const std::uint64_t fields_hash =
        !scope.has_fields || dictionary.fields.empty() ? 0 : hash_text(dictionary.fields[i], 0);
    sum += hash_words({kNoVertex - dictionary.distribution.start(rank) - i, key, fields_hash});
  }
  return sum;
}

}  // namespace

std::uint64_t compute_fingerprint(const Fragment& fragment, FingerprintScope scope,
                                  RankContext& context) {
  std::atomic<std::uint64_t> sum = hash_vertices(fragment.dictionary, scope, context.comm.rank());
  context.pool.parallel_for_tasks(fragment.records.size(), [&](std::size_t index, int) {
    sum += hash_records(fragment.records[index], fragment, scope);
  });
  return hash_words({all_reduce(context.comm, sum.load()), fragment.description.directed, 0});
}

std::uint64_t compute_fingerprint(const std::vector<std::string>& texts) {
  std::uint64_t hash = 0;
  for (const auto text : std::set<std::string_view>(texts.begin(), texts.end())) {
    hash = hash_text(text, hash);
  }
  return hash;
}

}  // namespace hubwire

// The input is a list of four-byte edits to a valid prepared graph. Sections are edited before they
// get their checksums, so that the checks behind those are reached; whole files are edited after.

#include <cstdint>
#include <map>
#include <sstream>

#include "harness.hpp"
#include "partition/ingest/assembly.hpp"
#include "partition/prepared/prepared.hpp"

namespace hubwire {
namespace {

using Sections = std::map<std::string, std::string>;

struct Edit {
  std::uint8_t section;
  std::uint8_t action;
  std::uint8_t position;
  std::uint8_t value;

  void apply(std::string& bytes, std::size_t offset) const {
    if (action % 4 == 0) {
      bytes.resize(offset);
    } else if (action % 4 == 1) {
      bytes.insert(offset % (bytes.size() + 1), action / 4, static_cast<char>(value));
    } else if (!bytes.empty()) {
      bytes[offset % bytes.size()] = static_cast<char>(value);
    }
  }
};

struct Sample {
  TempDirectory temp_directory;
  ThreadPool pool{1};
  Communicator comm;
  Progress progress;
  RankContext context{pool, comm, progress};
  ReadOptions read{.address = temp_directory.get_path() + "/graph",
                   .weights = WeightUse::keep,
                   .keep_fields = true};
  /// The part's, then the manifest's.
  std::array<Sections, 2> files;

  explicit Sample(IdKind ids) {
    ReadOptions text = read;
    text.address = temp_directory.write_file(
        "edges.csv", "from,to,weight,note\n1,2,.5,a\n1,3,2,\n4,1,0,b\n5,5,1,c\n");
    text.vertices_file =
        temp_directory.write_file("vertices.csv", "id,age\n1,30\n2,\n3,7\n4,1\n5,5\n9,2\n");
    text.ids = ids;
    PlacedFragment placed = place_graph(read_graph(text, context), {Placement::hub, 3}, context);
    Graph graph(std::move(placed.fragment));
    write_prepared(graph, false, placed.placement, placed.record, read.address, context);
    for (std::size_t i = 0; i < files.size(); ++i) {
      const SectionFile file(get_file_path(i));
      for (const std::string& name : file.list_sections()) files[i][name] = file.read_text(name);
    }
  }

  std::string get_file_path(std::size_t file) const {
    return file == 0 ? get_part_path(read.address, 0) : read.address + kManifestFile;
  }

  std::uint64_t write_sections(std::size_t index, const Sections& sections) {
    OutputFile file(get_file_path(index));
    SectionWriter writer(file, pool);
    for (const auto& [name, bytes] : sections) writer.write_array(name, bytes);
    const std::uint64_t directory_checksum = writer.finish();
    file.commit();
    return directory_checksum;
  }

  void apply_edits(std::span<const Edit> edits) {
    std::array<Sections, 2> edited = files;
    for (const Edit edit : edits) {
      if (edit.section >= 224) continue;
      Sections& sections = edited[edit.section % 2];
      edit.apply(std::next(sections.begin(), edit.section / 2 % sections.size())->second,
                 edit.position);
    }
    const std::uint64_t directory_checksum = write_sections(0, edited[0]);
    edited[1]["parts"].replace(0, sizeof directory_checksum,
                               reinterpret_cast<const char*>(&directory_checksum),
                               sizeof directory_checksum);
    write_sections(1, edited[1]);
    for (const Edit edit : edits) {
      if (edit.section < 224) continue;
      std::string bytes =
          (std::ostringstream() << std::ifstream(get_file_path(edit.section % 2)).rdbuf()).str();
      edit.apply(bytes, (edit.section - 224) / 2 * 256 + edit.position);
      std::ofstream(get_file_path(edit.section % 2)) << bytes;
    }
  }

  void build_views(Graph graph) {
    graph.get_csr(Direction::both, context);
    graph.get_tiles(true, context);
    const Fragment& fragment = graph.fragment();
    fragment.dictionary.gather_keys(fragment.owned_ids(), context);
  }

  void map_graph() {
    const PreparedGraph prepared(read, pool);
    if (prepared.is_placed_for({}, 1)) build_views(prepared.map_part(true, context));
  }

  void repartition_graph() {
    const PreparedGraph prepared(read, pool);
    NumberedGraph graph = prepared.read_unplaced(context);
    const Owners owners(graph.shard_degrees.size(), 0);
    build_views(Graph(assemble_fragment(std::move(graph), owners, context)));
  }
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static Sample named(IdKind::name);
  static Sample numbered(IdKind::integer);
  Sample& sample = size % 2 == 0 ? named : numbered;
  sample.apply_edits({reinterpret_cast<const Edit*>(data), size / sizeof(Edit)});
  for (const auto step : {&Sample::map_graph, &Sample::repartition_graph}) {
    try {
      (sample.*step)();
    } catch (const InputError&) {
      continue;
    }
  }
  return 0;
}

}  // namespace hubwire

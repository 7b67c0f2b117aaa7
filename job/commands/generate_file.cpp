#include "job/commands/generate_file.hpp"

#include <algorithm>

#include "io/output_file.hpp"
#include "job/progress_bar.hpp"
#include "transport/launch/launch.hpp"

namespace hubwire {

void generate_file(const GenerateOptions& options, const std::string& path, int thread_count) {
  const FileFormat format =
      select_output_format("OUT", path, {FileFormat::edge_list, FileFormat::tsv, FileFormat::csv});
  // Running as a job gives it the signal handling that removes an incomplete file.
  run_job({.ranks = 1, .threads = thread_count}, [&](RankContext& context) {
    OutputFile file(path);
    context.progress.begin("generating, bytes written:");
    const ProgressBar progress_bar(context.progress, path != "-");
    const auto write_lines = [&](std::string_view lines) {
      context.progress.advance(lines.size());
      if (format == FileFormat::edge_list) return file.write(lines);
      std::string rows(lines);
      std::ranges::replace(rows, ' ', get_separator(format));
      file.write(rows);
    };
    if (format != FileFormat::edge_list) {
      write_lines(options.weighted ? "source target weight\n" : "source target\n");
    }
    generate_graph(options, context.pool, write_lines);
    file.commit();
  });
}

}  // namespace hubwire

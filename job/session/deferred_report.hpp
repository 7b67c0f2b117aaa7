#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/table/arrow_abi.hpp"
#include "job/report/report.hpp"
#include "job/stats.hpp"

// A report that is rendered on request, from the result's rows alone, even after the graph is gone.

namespace hubwire {

/// All that the page shows besides the result and the degrees, as JSON. Call it on rank 0.
std::string encode_deferred_report(const Report& report, const RunStats& stats);

/// The HTML page. Takes ownership of `rows`, to whose columns `roles` is parallel. For one rank.
std::string render_deferred_report(std::string_view encoded, ArrowArrayStream* rows,
                                   const std::vector<int>& roles, RankContext& context);

}  // namespace hubwire

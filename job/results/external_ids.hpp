#pragma once

#include "io/result_table.hpp"
#include "job/results/result_rows.hpp"

namespace hubwire {

/// `rows` with external ids for global ids. In a bipartite graph a column `side` follows `vertex`,
/// and NAME_side follows another key column, or a value column that has a target-side vertex.
/// Collective.
ResultTable make_result_table(const ResultRows& rows, const Fragment& fragment,
                              RankContext& context);

}  // namespace hubwire

#include "io/table/column_resolver.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <random>
#include <sstream>

namespace hubwire {
namespace {

using ::testing::HasSubstr;

// Rows are separated by spaces and fields by commas. An empty `header` means that there is none.
TableSample parse_table_sample(const std::string& header, const std::string& rows) {
  TableSample table{.has_header = !header.empty()};
  std::istringstream lines(header + " " + rows);
  bool is_header = table.has_header;
  for (std::string line; lines >> line; is_header = false) {
    std::istringstream fields(line);
    std::size_t index = 0;
    for (std::string field; std::getline(fields, field, ','); ++index) {
      if (index == table.columns.size()) table.columns.emplace_back();
      if (is_header) {
        table.columns[index].name = field;
      } else {
        table.columns[index].values.push_back(field);
      }
    }
  }
  return table;
}

// "SOURCE,TARGET[,WEIGHT]" from 1, or the error.
std::string resolve_as_text(const TableSample& table,
                            const ReadOptions& options = {.weights = WeightUse::non_negative}) {
  try {
    const ResolvedColumns columns = resolve_columns(table, options);
    return fmt::format("{},{}{}", columns.source + 1, columns.target + 1,
                       columns.weight ? fmt::format(",{}", *columns.weight + 1) : "");
  } catch (const ColumnError& error) {
    return error.what();
  }
}

struct ResolverCase {
  const char* header;
  const char* rows;
  const char* expected;
};

TEST(ColumnResolver, KnownHeadersSelectTheirColumns) {
  for (const auto& [header, rows, expected] : std::vector<ResolverCase>{
           {":START_ID(Person),weight:float,:END_ID(Person),:TYPE", "1,0.5,2,KNOWS", "1,3,2"},
           {"~id,~from,~to,~label,dist:Int", "9,1,2,route,80", "2,3,5"},
           {"_start,_end,_type", "1,2,KNOWS", "1,2"},
           {"Source,Target,Type,Id,Label,Weight", "1,2,Directed,0,x,3", "1,2,6"},
           {"creationDate,Person1Id,Person2Id", "2010-01-01,1,2", "2,3"},
           {"Person.id,Person.id,creationDate", "1,2,1262304000123", "1,2"},
           {"protein1,protein2,combined_score", "a,b,900", "1,2,3"},
           {"hash,from_address,to_address,value", "0x1,0xa,0xb,5", "2,3,4"},
           {"SOURCE_SUBREDDIT,TARGET_SUBREDDIT,POST_ID,TIMESTAMP", "a,b,7,2014-01-01", "1,2"},
           {"src_ip,src_port,dst_ip,dst_port,value", "a,1,b,2,3", "1,3,5"},
           {"start_station_name,start_station_id,end_station_name,end_station_id", "a,1,b,2",
            "2,4"},
           {"day,payee,payer,amount", "2026-03-01,1,2,9.5", "3,2,4"},
           {"t,i,j,weight", "20,1,2,3", "2,3,4"},
           {"head,relation,tail", "a,r,b", "1,3"},
           {"child,parent", "1,2", "1,2"},
           {"from,to,source", "a,b,wiki", "1,2"},
           {"employee,manager,from,to", "a,b,2020-01-01,2021-01-01", "the header does not say"},
           {"gene,target", "a,b", "1,2"},
           {"a,b,minutes", "1,2,30", "1,2,3"},
           {"from,to,note,km", "1,2,x,3", "1,2,4"},
           {"km,home,work", "2.5,1,2", "2,3,1"},
           {"id,parent_id", "2,1 3,1", "1,2"},
           {"id,friend,km", "2,1,5 3,1,6", "1,2,3"},
           {"edge_id,buyer,vendor", "1,5,6", "2,3"},
           {"X,V1,V2", "1,10,20 2,20,30", "2,3"},
           {"user_id,friend_id", "1,2", "1,2"},
           {"user,item", "u1,i1", "1,2"},
           {"source,target,travel_time", "1,2,30", "1,2,3"},
           {"source,target,time", "1,2,1600000000 2,3,1600000060", "1,2"},
       }) {
    const std::string actual = resolve_as_text(parse_table_sample(header, rows));
    EXPECT_EQ(actual.substr(0, actual.find(" which")), expected) << header;
  }
}

TEST(ColumnResolver, ContradictedDefaultIsRejectedWithTheOption) {
  for (const auto& [header, rows, expected] : std::vector<ResolverCase>{
           {"", "0,10,20 1,20,30 2,30,10", "column 1 looks like a row's index"},
           {"", "0,0,1,.2 1,0,2,.1 2,1,2,.3 3,2,3,.5 4,3,0,.1", "column 1 looks like"},
           {"", "1385982020,454,640 1385982040,1,939", "column 1 looks like"},
           {"", "9001,1,2 9005,2,3 9007,3,1", "column 1 looks like"},
           {"", "140,15,31 160,15,22 500,22,16 520,16,15", "column 1 looks like"},
           {"", "2,1,3 2,3,4 2,4,1 2,1,4", "column 1 looks like"},
           {"", "1,0,2 2,0,3 3,0,1 1,0,3", "column 2 looks like"},
           {"ref,buyer,vendor", "7,1,2 4,2,3 9,3,1", "column 'ref' looks like"},
           {"", "a,p,x b,q,y c,r,z", "--columns"},
           {"", "t1,ann,bo t2,bo,cy", "column 1 looks like"},
           {"", "2026-03-01,ann,bo 2026-03-01,cy,di", "column 1 looks like"},
           {"", "e,1,2 e,2,3", "column 1 looks like"},
           {"", "1,KNOWS,2 2,KNOWS,3", "column 2 looks like an attribute"},
           {"", "0,2,1 2,0,5 1,5,0", "dense matrix"},
           {",0,1,2", "0,0,1,0 1,1,0,1 2,0,1,0", "dense matrix"},
           {"", "196,242,3,881250949 186,302,4,891717742", "--bipartite"},
           {"", "1,2,1082040961 3,4,1082155839", "--columns 1,2,3"},
           {"userId,movieId,rating,timestamp", "1,1,4.0,964982703", "--bipartite"},
           {":START_ID(Actor),:END_ID(Movie)", "1,1", "--bipartite"},
           {"id,buyer,vendor", "1,5,6 2,6,7", "--columns"},
           {"user,friend,source", "a,b,wiki", "--columns"},
           {"user,friend,feature1,feature2", "1,2,3,4", "--columns"},
           {"user,timestamp", "1,1600000000", "--columns"},
           {"source,target,time", "1,2,20", "'time' holds numbers"},
           {"source,target,type", "1,2,3", "'type' holds numbers"},
       }) {
    EXPECT_THAT(resolve_as_text(parse_table_sample(header, rows)), HasSubstr(expected)) << rows;
  }
}

TEST(ColumnResolver, WeightedEdgeListsKeepThePositionalDefault) {
  std::mt19937_64 rng(1);
  for (int trial = 0; trial < 300; ++trial) {
    const std::uint64_t row_count = 4 + rng() % 200;
    const std::uint64_t max_weight = trial % 2 == 0 ? 9 : 100;
    std::string rows;
    for (std::uint64_t row = 1; row <= row_count; ++row) {
      // A path, a tree, an out-star, an in-star, a complete bipartite graph and a random graph.
      const std::array<std::array<std::uint64_t, 2>, 6> edges = {{{row, row + 1},
                                                                  {row, rng() % row},
                                                                  {0, row},
                                                                  {row, 0},
                                                                  {row / 20, 20 + row % 20},
                                                                  {rng() % 50, rng() % 50}}};
      const auto [source, target] = edges[trial / 2 % edges.size()];
      rows += fmt::format("{},{},{} ", source, target, 1 + rng() % max_weight);
    }
    EXPECT_EQ(resolve_as_text(parse_table_sample("", rows)), "1,2,3") << rows;
  }
  for (const char* rows :
       {"1,2,3 2,3,1 3,1,2", "1,2,1000000000 2,3,1000000000", "a,hub,1 b,hub,2"}) {
    EXPECT_EQ(resolve_as_text(parse_table_sample("", rows)), "1,2,3") << rows;
  }
}

TEST(ColumnResolver, DeclaredTypesAndPartialSelectionsApply) {
  TableSample table = parse_table_sample("region,p,q,seen,km", "4,1,2,1,0.5");
  table.columns[0].is_auxiliary = true;
  table.columns[3].type = ColumnType::temporal;
  EXPECT_EQ(resolve_as_text(table), "2,3,5");
  EXPECT_EQ(resolve_as_text(table, {.columns = {"Q", "", ""}}), "3,2,5");
  EXPECT_EQ(resolve_as_text(table, {.columns = {"", "", "region"}}), "2,3,1");
  EXPECT_EQ(resolve_as_text(table, {.columns = {"p", "3"}}), "2,3");
  table.columns[4].type = ColumnType::real;
  EXPECT_THAT(resolve_as_text(table, {.columns = {"p", "km"}}), HasSubstr("is a fraction"));
}

}  // namespace
}  // namespace hubwire

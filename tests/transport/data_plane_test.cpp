#include "transport/fabric/data_plane.hpp"

#include <gtest/gtest.h>

#include <future>
#include <latch>
#include <mutex>
#include <numeric>

#include "platform/thread_pool.hpp"
#include "transport/collectives/collectives.hpp"
#include "transport/fabric/discovery.hpp"
#include "transport/launch/host.hpp"

namespace hubwire {

// Declared here because its header needs libfabric's.
std::mutex& get_fabric_setup_mutex();

namespace {

void expect_all_gather_works(Communicator& comm) {
  std::vector<int> expected(4000);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(all_gather<int>(comm, std::span(expected).subspan(2000 * comm.rank(), 2000)), expected);
}

TEST(DataPlane, CarriesCollectivesBeforeWhileAndAfterTheFabricOpens) {
  configure_fabric(2);
  const auto fail_test = [](const Failure& failure) { ADD_FAILURE() << failure.message; };
  ControlPlane master(0, JobCredentials::generate(kLoopbackAddress, 2), 60, fail_test);
  ControlPlane worker(1, master.get_credentials(), 60, fail_test);
  const DataPlane::Options options{
      .request = {"tcp"},
      .ring_budget_bytes = 4096,
      .on_background_error = [](const std::exception_ptr&) { ADD_FAILURE(); }};
  DataPlane master_plane(master, options);
  DataPlane worker_plane(worker, options);
  std::latch first_collective_done(2);
  const auto run_rank = [&](ControlPlane& control, DataPlane& data_plane) {
    data_plane.open();
    ThreadPool pool(1);
    Communicator comm(control, data_plane, pool);
    expect_all_gather_works(comm);
    first_collective_done.count_down();
    const auto is_open = [&] { return data_plane.get_min_zero_copy_bytes().has_value(); };
    while (!all_min(comm, is_open())) expect_all_gather_works(comm);
    expect_all_gather_works(comm);
    EXPECT_EQ(comm.provider(), "tcp");
    comm.leave();
  };

  // No endpoint can open while this is held.
  std::unique_lock setup_lock(get_fabric_setup_mutex());
  auto master_done = std::async(std::launch::async, [&] { run_rank(master, master_plane); });
  auto worker_done = std::async(std::launch::async, [&] { run_rank(worker, worker_plane); });
  first_collective_done.wait();
  setup_lock.unlock();
  master_done.get();
  worker_done.get();
}

}  // namespace
}  // namespace hubwire

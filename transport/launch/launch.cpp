#include "transport/launch/launch.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <iostream>
#include <iterator>
#include <map>
#include <sstream>
#include <thread>

#include "transport/fabric/discovery.hpp"
#include "transport/launch/address_space.hpp"
#include "transport/launch/command_check.hpp"
#include "transport/launch/host.hpp"
#include "transport/launch/launcher.hpp"
#include "transport/launch/ssh.hpp"
#include "transport/launch/supervisor.hpp"

namespace hubwire {
namespace {

/// Marks a process that another hubwire started, and holds its rank, followed by the ranks that it
/// must start on its own host. Unless it is rank 0, the job's credentials are on standard input.
constexpr const char* kRankVariable = "HUBWIRE_RANK";

/// Address space for the service threads' stacks and arenas, and with several ranks for libfabric.
constexpr std::size_t kSingleRankStartupBytes = std::size_t{24} << 20;
constexpr std::size_t kMultiRankStartupBytes = std::size_t{64} << 20;

using RankBody = absl::FunctionRef<void(RankContext&)>;

int choose_rank_count(const LaunchOptions& options) {
  if (options.ranks > 0) return std::max(options.min_ranks, options.ranks);
  const int host_count = std::max(1, static_cast<int>(options.hosts.size()));
  int rank_count = host_count * Topology().get_default_rank_count();
  if (host_count == 1 && rank_count > 1 && options.is_input_small && options.is_input_small()) {
    rank_count = 1;
  }
  return std::max(options.min_ranks, rank_count);
}

/// Runs this process's rank. `join` makes it part of a larger job.
void run_supervised(const LaunchOptions& options, const Supervisor::Role& role, int rank_count,
                    absl::FunctionRef<void(Supervisor&)> join, RankBody body) {
  // jemalloc and libfabric crash, instead of failing, if they cannot map memory as they start.
  require_address_space(rank_count > 1 ? kMultiRankStartupBytes : kSingleRankStartupBytes,
                        "start a rank");
  if (rank_count > 1) {
    raise_limits();
    configure_fabric(rank_count, options.provider);
  }
  Supervisor supervisor(options, role);
  try {
    if (rank_count > 1) join(supervisor);
    supervisor.run(body);
  } catch (...) {
    supervisor.fail(std::current_exception());
  }
}

std::vector<std::string> get_own_command(const LaunchOptions& options) {
  std::vector<std::string> command{std::filesystem::read_symlink("/proc/self/exe")};
  command.insert(command.end(), options.arguments.begin(), options.arguments.end());
  return command;
}

std::vector<std::string> make_rank_variables(const std::vector<int>& ranks,
                                             const std::string& host) {
  return {fmt::format("{}={}", kRankVariable, fmt::join(ranks, " ")),
          fmt::format("{}={}", kHostVariable, host)};
}

void start_local_rank(Supervisor& supervisor, const LaunchOptions& options, int rank,
                      const std::string& host, const JobCredentials& credentials) {
  supervisor.get_children().start({rank, host, get_own_command(options),
                                   make_rank_variables({rank}, host), credentials.to_text()});
}

/// Replaces this process with an ssh to `host`, which runs rank 0 on this input and output.
[[noreturn]] void relay_to_host(const std::string& host, const LaunchOptions& options) {
  const bool needs_terminal = isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0;
  exec_command(make_ssh_command(host, make_rank_variables({0}, host), get_own_command(options),
                                needs_terminal));
}

/// `hosts` starts with this host. Each gets a range of ranks. A remote host gets one ssh command,
/// for its first rank, which starts the others there.
void start_workers(Supervisor& supervisor, const LaunchOptions& options,
                   const std::vector<std::string>& hosts, int rank_count) {
  std::map<std::string, std::vector<int>> remote_ranks;
  std::string first_remote_host;
  for (const std::string& host : hosts) {
    if (host == hosts[0] || is_this_host(host)) continue;
    remote_ranks.try_emplace(host);
    if (first_remote_host.empty()) first_remote_host = host;
  }
  const std::string address = remote_ranks.empty() ? kLoopbackAddress
                              : options.interface.empty()
                                  ? find_source_address(first_remote_host)
                                  : get_interface_address(options.interface);
  const JobCredentials& credentials =
      supervisor.join(JobCredentials::generate(address, rank_count));
  for (int rank = 1; rank < rank_count; ++rank) {
    const std::string& host = hosts[rank * hosts.size() / rank_count];
    if (remote_ranks.contains(host)) {
      remote_ranks[host].push_back(rank);
    } else {
      start_local_rank(supervisor, options, rank, host, credentials);
    }
  }
  std::vector<ChildCommand> commands;
  commands.reserve(remote_ranks.size());
  for (const auto& [host, ranks] : remote_ranks) {
    commands.push_back({.rank = ranks.at(0),
                        .host = host,
                        .arguments = make_ssh_command(host, make_rank_variables(ranks, host),
                                                      get_own_command(options), false),
                        .input = credentials.to_text()});
  }
  start_ssh_commands(commands, supervisor.get_children(), supervisor.get_control_plane());
}

void run_as_master(const LaunchOptions& options, bool is_relayed, RankBody body) {
  std::vector<std::string> hosts = options.hosts;
  if (hosts.empty()) hosts.push_back(get_host_name());
  const auto own_host = is_relayed ? hosts.begin() : std::ranges::find_if(hosts, is_this_host);
  if (own_host == hosts.end()) relay_to_host(hosts[0], options);
  std::rotate(hosts.begin(), own_host, own_host + 1);
  const int rank_count = choose_rank_count(options);
  const auto join = [&](Supervisor& supervisor) {
    start_workers(supervisor, options, hosts, rank_count);
  };
  run_supervised(options, {.is_relayed = is_relayed}, rank_count, join, body);
}

/// `rank_list` is the value of kRankVariable.
void run_as_worker(const LaunchOptions& options, const std::string& rank_list, RankBody body) {
  std::string line;
  std::getline(std::cin, line);
  const JobCredentials credentials = JobCredentials::parse(line);
  std::istringstream stream(rank_list);
  const std::vector<int> ranks(std::istream_iterator<int>(stream), {});
  const auto is_invalid = [&](int rank) { return rank < 1 || rank >= credentials.rank_count; };
  if (ranks.empty() || std::ranges::any_of(ranks, is_invalid)) {
    throw RunError(fmt::format("{} is '{}', but the job has {} ranks", kRankVariable, rank_list,
                               credentials.rank_count));
  }
  const auto join = [&](Supervisor& supervisor) {
    supervisor.join(credentials);
    for (const int rank : std::span(ranks).subspan(1)) {
      start_local_rank(supervisor, options, rank, get_host_name(), credentials);
    }
  };
  run_supervised(options, {.rank = ranks[0]}, credentials.rank_count, join, body);
}

/// A missing `interface` is reported after the ranks have joined, so that all of them exit.
std::string choose_master_address(const Launcher::Layout& layout, const std::string& interface) {
  if (layout.is_single_host) return kLoopbackAddress;
  for (const InterfaceAddress& candidate : list_interface_addresses()) {
    if (candidate.name == interface) return candidate.address;
  }
  return find_source_address(get_host_name());
}

void run_under_launcher(std::unique_ptr<Launcher> launcher, const LaunchOptions& options,
                        RankBody body) {
  const Launcher::Layout layout = launcher->get_layout();
  const auto join = [&](Supervisor& supervisor) {
    if (layout.rank == 0) {
      const std::string address = choose_master_address(layout, options.interface);
      launcher->publish_credentials(
          supervisor.join(JobCredentials::generate(address, layout.rank_count)).to_text());
    } else {
      supervisor.join(JobCredentials::parse(launcher->fetch_credentials()));
    }
    validate_same_command(supervisor.get_control_plane());
    launcher.reset();
    if (!options.hosts.empty() || (options.ranks != 0 && options.ranks != layout.rank_count)) {
      throw InputError(
          fmt::format("the launcher has started {} ranks already; omit --ranks and --hosts",
                      layout.rank_count));
    }
  };
  run_supervised(options, {.rank = layout.rank, .is_under_launcher = true}, layout.rank_count, join,
                 body);
}

}  // namespace

bool is_output_terminal() {
  return isatty(STDOUT_FILENO) != 0 && get_environment("PMIX_RANK").empty();
}

void run_job(const LaunchOptions& options, RankBody body) {
  validate_launch_options(options);
  const std::string rank_list = get_environment(kRankVariable);
  unsetenv(kRankVariable);
  if (rank_list == "0") return run_as_master(options, /*is_relayed=*/true, body);
  if (!rank_list.empty()) return run_as_worker(options, rank_list, body);
  if (options.ranks != 1 && get_environment("HUBWIRE_LAUNCHER") != "none") {
    if (auto launcher = find_launcher()) {
      return run_under_launcher(std::move(launcher), options, body);
    }
    const std::string warning = options.hosts.empty() ? describe_unused_allocation() : "";
    if (!warning.empty()) fmt::print(stderr, "hubwire: WARNING: {}\n", warning);
  }
  run_as_master(options, /*is_relayed=*/false, body);
}

void run_job_in_threads(const LaunchOptions& options, RankBody body) {
  validate_launch_options(options);
  if (!options.hosts.empty()) throw InputError("ranks that are threads cannot use other hosts");
  const int rank_count = choose_rank_count(options);
  if (rank_count == 1) return Rank(options, [](const Failure&) {}).run(body);
  configure_fabric(rank_count, options.provider);

  std::mutex mutex;
  std::exception_ptr first_error;
  const auto record_error = [&](std::exception_ptr error) {
    const std::scoped_lock lock(mutex);
    if (!first_error) first_error = std::move(error);
  };
  std::deque<Rank> ranks;
  JobCredentials credentials = JobCredentials::generate(kLoopbackAddress, rank_count);
  for (int rank = 0; rank < rank_count; ++rank) {
    Rank& added = ranks.emplace_back(options, [&](const Failure& failure) {
      record_error(std::make_exception_ptr(RunError(failure.message)));
    });
    credentials = added.join(rank, credentials);
  }
  const auto run_rank = [&](Rank& rank) {
    try {
      rank.run(body);
    } catch (...) {
      record_error(std::current_exception());
      rank.fail(rank.describe_error(std::current_exception()));
    }
  };
  {
    std::vector<std::jthread> threads;
    for (int rank = 1; rank < rank_count; ++rank) {
      threads.emplace_back(run_rank, std::ref(ranks[rank]));
    }
    run_rank(ranks[0]);
  }
  const std::exception_ptr error = [&] {
    const std::scoped_lock lock(mutex);
    return first_error;
  }();
  // Endpoints in one process share memory, so none closes while any is in use. The master's is
  // last.
  while (!ranks.empty()) ranks.pop_back();
  remove_shared_memory(credentials);
  if (error) std::rethrow_exception(error);
}

}  // namespace hubwire

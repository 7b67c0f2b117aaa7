#include "job/session/serve_tasks.hpp"

#include <array>
#include <cstdint>
#include <cstring>
#include <exception>
#include <optional>
#include <span>

#include "io/input_file.hpp"
#include "job/session/driver_channel.hpp"
#include "job/session/session.hpp"
#include "job/session/task_options.hpp"
#include "transport/collectives/collectives.hpp"
#include "transport/fabric/rma_endpoint.hpp"

namespace hubwire {
namespace {

/// Above the channels of placement's roles and of asynchronous epochs.
constexpr int kRequestChannel = 2000;

/// Rank 0's next request, without the task's text on the other ranks. It travels on the control
/// plane, on which an idle rank can sleep.
DriverRequest distribute_request(std::optional<DriverChannel>& channel, Communicator& comm) {
  std::array<std::uint64_t, 2> header{};
  if (channel) {
    DriverRequest request = channel->wait_for_request();
    header = {static_cast<std::uint64_t>(request.kind), request.number};
    for (int rank = 1; rank < comm.size(); ++rank) {
      comm.send_control_message(rank, kRequestChannel, std::as_bytes(std::span(header)));
    }
    return request;
  }
  const std::string body = comm.wait_for_control_message(kRequestChannel).body;
  body.copy(reinterpret_cast<char*>(header.data()), sizeof header);
  const auto kind = static_cast<DriverRequest::Kind>(header[0]);
  set_sigterm_deferred(kind == DriverRequest::Kind::checkpointed_task);
  return {kind, header[1]};
}

/// Returns the reply, which may describe an error. Throws only if the whole job has failed.
std::string execute_recoverably(Session& session, const std::string& task_text,
                                RankContext& context) {
  std::string reply;
  session.begin_task();
  try {
    context.comm.run_recoverable([&] {
      reply = session.execute_task(broadcast(context.comm, task_text), {}, context).reply;
    });
  } catch (const RmaError&) {
    throw;
  } catch (const std::exception& error) {
    // This is collective, so it throws if the cause was a lost rank.
    session.discard_partial_state(context);
    reply = format_reply({{"error", error.what()},
                          {"is_input_error", dynamic_cast<const InputError*>(&error) != nullptr}});
  }
  return reply;
}

void serve_on_rank(const TaskJson& launch, RankContext& context) {
  context.comm.wait_for_fabric();
  Session session;
  std::optional<DriverChannel> channel;
  if (context.comm.rank() == 0) {
    channel.emplace(
        DriverIdentity{launch.at("token"), launch.at("driver_pid"), launch.at("job_directory")},
        context);
    channel->send_reply(0, "{}");
  }
  for (;;) {
    const DriverRequest request = distribute_request(channel, context.comm);
    if (request.kind == DriverRequest::Kind::close) return;
    if (request.kind == DriverRequest::Kind::release) {
      session.release_graph(request.number);
      continue;
    }
    const std::string reply = execute_recoverably(session, request.task_text, context);
    channel ? channel->send_reply(request.number, reply) : set_sigterm_deferred(false);
  }
}

}  // namespace

void serve_tasks(const std::string& launch_path, const std::vector<std::string>& arguments) {
  const InputFile file(launch_path);
  std::string text(file.size(), '\0');
  file.read_at(0, text);
  const TaskJson launch = TaskJson::parse(text);
  LaunchOptions options = parse_launch_options(launch);
  options.arguments = arguments;
  run_job(options, [&](RankContext& context) { serve_on_rank(launch, context); });
}

}  // namespace hubwire

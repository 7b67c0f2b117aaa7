#pragma once

#include "platform/progress.hpp"
#include "platform/thread_pool.hpp"
#include "transport/communicator.hpp"

namespace hubwire {

/// A rank's threads, communicator and progress. A function that takes one is collective unless it
/// says otherwise.
struct RankContext {
  ThreadPool& pool;
  Communicator& comm;
  Progress& progress;
};

}  // namespace hubwire

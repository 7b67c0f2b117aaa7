#pragma once

#include "transport/launch/launch.hpp"

namespace hubwire {

/// Forms the job that `options` describe, with at least two ranks, and prints a report on each host
/// and link. Throws if the job cannot form or a host has a problem.
void run_doctor(LaunchOptions options);

}  // namespace hubwire

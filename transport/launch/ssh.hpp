#pragma once

#include <string>
#include <vector>

#include "transport/control/control_plane.hpp"
#include "transport/launch/children.hpp"

namespace hubwire {

/// The command that runs `program` on `host`, in this process's working directory. It sets the
/// NAME=value entries of `variables` there, and this process's HUBWIRE_*, FI_* and LD_LIBRARY_PATH.
/// HUBWIRE_SSH replaces the ssh program and may add options.
std::vector<std::string> make_ssh_command(const std::string& host,
                                          const std::vector<std::string>& variables,
                                          const std::vector<std::string>& program,
                                          bool needs_terminal);

/// Starts the ssh `commands`, a bounded number at a time, and returns when the rank of each has
/// joined or has failed permanently. A connection that is refused or dropped is retried.
void start_ssh_commands(const std::vector<ChildCommand>& commands, ChildProcesses& children,
                        const ControlPlane& control);

}  // namespace hubwire

#include "transport/launch/ssh.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <filesystem>
#include <iterator>
#include <sstream>
#include <thread>

#include "platform/stopwatch.hpp"
#include "transport/launch/host.hpp"

namespace hubwire {
namespace {

/// Bounds the load on this host and on shared services, such as a jump host or a directory server.
constexpr std::size_t kMaxConcurrentLogins = 32;
/// ssh's exit status for its own errors, including a connection that MaxStartups drops.
constexpr int kSshErrorStatus = 255;
constexpr std::array kRetryDelaySeconds{0.2, 0.6, 1.8};
/// An attempt that fails more slowly than this has timed out, and a retry would too.
constexpr double kMaxRetriedAttemptSeconds = 5;

/// `text` as one word for sh, csh or fish.
std::string quote_shell_word(const std::string& text) {
  std::string word = "'";
  for (const char character : text) {
    // Between single quotes, fish still interprets backslashes and csh exclamation marks.
    const bool is_special = character == '\'' || character == '\\' || character == '!';
    word += is_special ? std::string{'\'', '\\', character, '\''} : std::string{character};
  }
  return word + "'";
}

/// One host's ssh command, until its rank joins.
class SshLogin {
 public:
  SshLogin(const ChildCommand& command, ChildProcesses& children)
      : command_(&command), children_(&children) {
    start_attempt();
  }

  /// Returns whether the login is over, and the supervisor now watches the process.
  bool advance(const ControlPlane& control) {
    if (is_waiting_to_retry_) {
      if (since_event_.seconds() >= kRetryDelaySeconds.at(attempt_count_ - 1)) start_attempt();
      return false;
    }
    const std::optional<int> status = children_->find_wait_status(command_->rank);
    if (!control.has_joined(command_->rank)) {
      if (!status) return false;
      is_waiting_to_retry_ = WIFEXITED(*status) && WEXITSTATUS(*status) == kSshErrorStatus &&
                             attempt_count_ <= kRetryDelaySeconds.size() &&
                             since_event_.lap() < kMaxRetriedAttemptSeconds;
      if (is_waiting_to_retry_) return false;
    }
    children_->watch(command_->rank);
    return true;
  }

 private:
  void start_attempt() {
    children_->start(*command_, /*is_watched=*/false);
    ++attempt_count_;
    is_waiting_to_retry_ = false;
    since_event_.lap();
  }

  const ChildCommand* command_;
  ChildProcesses* children_;
  std::size_t attempt_count_ = 0;
  bool is_waiting_to_retry_ = false;
  Stopwatch since_event_;
};

}  // namespace

std::vector<std::string> make_ssh_command(const std::string& host,
                                          const std::vector<std::string>& variables,
                                          const std::vector<std::string>& program,
                                          bool needs_terminal) {
  std::string remote = "cd " + quote_shell_word(std::filesystem::current_path()) + " && exec env";
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string variable = *entry;
    if (variable.starts_with("HUBWIRE_") || variable.starts_with("FI_") ||
        variable.starts_with("LD_LIBRARY_PATH=")) {
      remote += " " + quote_shell_word(variable);
    }
  }
  for (const std::string& variable : variables) remote += " " + quote_shell_word(variable);
  // env would treat a program path that contains "=" as another variable.
  remote += R"( sh -c 'exec "$0" "$@"')";
  for (const std::string& word : program) remote += " " + quote_shell_word(word);

  std::istringstream ssh(get_environment("HUBWIRE_SSH", "ssh"));
  std::vector<std::string> command(std::istream_iterator<std::string>(ssh), {});
  command.insert(command.end(),
                 {needs_terminal ? "-t" : "-T", "-oBatchMode=yes", "-oConnectTimeout=15",
                  "-oServerAliveInterval=10", "--", host, remote});
  return command;
}

void start_ssh_commands(const std::vector<ChildCommand>& commands, ChildProcesses& children,
                        const ControlPlane& control) {
  std::vector<SshLogin> logins;
  for (auto next = commands.begin(); next != commands.end() || !logins.empty();) {
    control.check_failure();
    for (; next != commands.end() && logins.size() < kMaxConcurrentLogins; ++next) {
      logins.emplace_back(*next, children);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    for (auto login = logins.begin(); login != logins.end();) {
      login = login->advance(control) ? logins.erase(login) : login + 1;
    }
  }
}

}  // namespace hubwire

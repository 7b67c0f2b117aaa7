// hubwire._core. python/hubwire/_core.pyi describes it.

#include <linux/mempolicy.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "job/commands/describe_algorithms.hpp"
#include "job/path_conflicts.hpp"
#include "platform/error.hpp"
#include "python/native/adjacency.hpp"
#include "python/native/records.hpp"
#include "python/native/session.hpp"

namespace hubwire {
namespace {

void validate_output_path(const std::vector<std::string>& input_paths, const std::string& path) {
  for (const std::string& input_path : input_paths) {
    validate_output_paths({{"the graph's input", input_path}}, {{"path", path}});
  }
}

void become_runner() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // The thread that started this process may have been bound to another core's memory.
  syscall(SYS_set_mempolicy, MPOL_DEFAULT, nullptr, 0);
}

void translate_exception(const std::exception_ptr& error, void*) {
  const auto set_python_error = [](const char* class_name, std::string_view message) {
    const nb::object text =
        nb::bytes(message.data(), message.size()).attr("decode")("utf-8", "replace");
    const nb::module_ errors = nb::module_::import_("hubwire._errors");
    PyErr_SetObject(errors.attr(class_name).ptr(), errors.attr("translate_flags")(text).ptr());
  };
  try {
    std::rethrow_exception(error);
  } catch (const InputError& input_error) {
    set_python_error("InputError", input_error.what());
  } catch (const RunError& run_error) {
    set_python_error("RunError", run_error.what());
  }
}

}  // namespace
}  // namespace hubwire

NB_MODULE(_core, module) {
  using namespace hubwire;
  // Graphs that a script still holds at exit are not leaks.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_exception);
  module.attr("version") = HUBWIRE_VERSION;
  module.def("describe_algorithms", describe_algorithms);
  module.def("validate_output_path", validate_output_path);
  module.def("become_runner", become_runner);
  bind_session(module);
  bind_adjacency(module);
  bind_records(module);
}

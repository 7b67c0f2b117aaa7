#pragma once

#include <string>

namespace hubwire {

/// The registry as a JSON array, from which the Python methods and the tests' matrices derive.
std::string describe_algorithms();

}  // namespace hubwire

#pragma once

#include <string>
#include <vector>

namespace hubwire {

/// "a{1,2}" as "a1" and "a2". glob() expands braces, and fnmatch() does not.
std::vector<std::string> expand_braces(const std::string& pattern);

/// Whether reading `address`, an s3:// object, prefix or glob, includes the object `uri`. Below a
/// prefix, names that start with '.' or '_' are left out.
bool includes_object(const std::string& address, const std::string& uri);

/// The objects that `address` includes, in no particular order.
std::vector<std::string> list_included_objects(const std::string& address);

}  // namespace hubwire

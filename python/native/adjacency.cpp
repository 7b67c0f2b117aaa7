#include "python/native/adjacency.hpp"

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <vector>

#include "python/native/arrays.hpp"

namespace hubwire {
namespace {

/// Null if `key` is absent.
nb::handle find_dict_item(nb::handle dict, nb::handle key) {
  PyObject* const value = PyDict_GetItemWithError(dict.ptr(), key.ptr());
  if (value == nullptr && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

class AdjacencyReader {
 public:
  AdjacencyReader(nb::handle indices, nb::handle weight_key, bool is_directed, bool is_multigraph)
      : indices_(indices),
        weight_key_(weight_key),
        is_directed_(is_directed),
        is_multigraph_(is_multigraph) {}

  /// False if a mapping is not a dict, or a weight is not exactly a double.
  bool read_edges(const nb::dict& adjacency) {
    for (const auto& [node, neighbors] : adjacency) {
      if (!PyDict_CheckExact(neighbors.ptr())) return false;
      const std::uint32_t source = get_index(node);
      for (const auto& [neighbor, data] : nb::borrow<nb::dict>(neighbors)) {
        const std::uint32_t target = get_index(neighbor);
        // An undirected edge is listed at both endpoints.
        if (!is_directed_ && target < source) continue;
        if (!(is_multigraph_ ? add_parallel_edges(source, target, data)
                             : add_edge(source, target, data))) {
          return false;
        }
      }
    }
    return true;
  }

  nb::object export_arrays() const {
    return nb::make_tuple(share_with_numpy<std::uint32_t>(Array<std::uint32_t>::copy_of(sources_)),
                          share_with_numpy<std::uint32_t>(Array<std::uint32_t>::copy_of(targets_)),
                          share_with_numpy<double>(Array<double>::copy_of(weights_)),
                          has_integer_weights_);
  }

 private:
  std::uint32_t get_index(nb::handle node) const {
    const nb::handle index = find_dict_item(indices_, node);
    if (!index.is_valid()) throw nb::key_error("an edge's endpoint is not a node of the graph");
    return nb::cast<std::uint32_t>(index);
  }

  bool add_parallel_edges(std::uint32_t source, std::uint32_t target, nb::handle edges_by_key) {
    if (!PyDict_CheckExact(edges_by_key.ptr())) return false;
    bool is_valid = true;
    for (const auto& [key, attributes] : nb::borrow<nb::dict>(edges_by_key)) {
      is_valid = is_valid && add_edge(source, target, attributes);
    }
    return is_valid;
  }

  bool add_edge(std::uint32_t source, std::uint32_t target, nb::handle attributes) {
    // Without a weight key the attributes are not touched, which saves a cache miss per edge.
    const std::optional<double> weight = weight_key_.is_none() ? 1 : read_weight(attributes);
    if (!weight) return false;
    sources_.push_back(source);
    targets_.push_back(target);
    weights_.push_back(*weight);
    return true;
  }

  std::optional<double> read_weight(nb::handle attributes) {
    if (!PyDict_CheckExact(attributes.ptr())) return std::nullopt;
    const nb::handle value = find_dict_item(attributes, weight_key_);
    if (!value.is_valid()) return 1;
    if (PyFloat_Check(value.ptr())) {
      has_integer_weights_ = false;
      return PyFloat_AS_DOUBLE(value.ptr());
    }
    if (PyIndex_Check(value.ptr()) == 0) return std::nullopt;
    constexpr Py_ssize_t kMaxExactInteger = Py_ssize_t{1} << 53;
    // Saturates on overflow.
    const Py_ssize_t integer = PyNumber_AsSsize_t(value.ptr(), nullptr);
    if (integer == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    if (integer > kMaxExactInteger || integer < -kMaxExactInteger) return std::nullopt;
    return static_cast<double>(integer);
  }

  nb::handle indices_;
  nb::handle weight_key_;
  bool is_directed_;
  bool is_multigraph_;
  bool has_integer_weights_ = true;
  std::vector<std::uint32_t> sources_;
  std::vector<std::uint32_t> targets_;
  std::vector<double> weights_;
};

nb::object read_adjacency(const nb::dict& adjacency, const nb::dict& indices, nb::handle weight_key,
                          bool is_directed, bool is_multigraph) {
  AdjacencyReader reader(indices, weight_key, is_directed, is_multigraph);
  return reader.read_edges(adjacency) ? reader.export_arrays() : nb::none();
}

}  // namespace

void bind_adjacency(nb::module_& module) {
  module.def("read_adjacency", read_adjacency, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg());
}

}  // namespace hubwire

#pragma once

#include <absl/functional/function_ref.h>

#include "algorithms/centrality/stop_condition.hpp"
#include "core/operators/vertex_array.hpp"

namespace hubwire {

/// Sets `product` to a non-negative matrix times `vector`, whose ghosts it may overwrite.
using ApplyMatrix = absl::FunctionRef<void(Array<double>& vector, Array<double>& product)>;

/// The limit, with Euclidean norm 1, of power iteration from the vector of ones with the matrix
/// plus `shift` times the identity. The change of an iteration is relative to the vector's sum.
///
/// For a symmetric matrix and a tolerance, it maximises the Rayleigh quotient by conjugate
/// gradients, which has the same limit and takes about the square root of the iterations.
/// Collective.
VertexArray<double> find_dominant_eigenvector(Engine& engine, ApplyMatrix apply_matrix,
                                              double shift, bool is_symmetric,
                                              const StopCondition& stop);

/// Divides the owned vertices' `values` by `divisor`.
void divide_values(const Engine& engine, Array<double>& values, double divisor);

/// Collective. Throws RunError if it overflows.
double compute_euclidean_norm(const Engine& engine, const Array<double>& values);

}  // namespace hubwire

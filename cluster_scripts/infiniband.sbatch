#!/bin/bash
# One run over InfiniBand. The arguments are those of `hubwire run`:
#
#   sbatch --nodes 16 infiniband.sbatch pagerank /scratch/graph.txt --output ranks.tsv
#
# Set the tasks per node to the node's number of NUMA nodes.
#SBATCH --job-name=hubwire
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=2
#SBATCH --exclusive
#SBATCH --time=1:00:00
# The login node's locked-memory limit is often too low for RDMA.
#SBATCH --propagate=NONE
set -euo pipefail

# Unbound, the ranks of a node divide its cores, and each takes a NUMA node and the NIC nearest to it.
# An explicit provider makes a node without RDMA an error instead of a slow run.
srun --cpu-bind=none "${HUBWIRE:-hubwire}" run "$@" --provider verbs

#!/bin/bash
# Runs the same job on 1, 2, 4... nodes of the allocation, and writes each run's stats to
# scaling-NODES.json. The arguments are those of `hubwire run`:
#
#   sbatch --nodes 32 scaling.sbatch pagerank /scratch/graph.txt --iterations 20
#
# Set the tasks per node to the node's number of NUMA nodes.
#SBATCH --job-name=hubwire-scaling
#SBATCH --nodes=8
#SBATCH --ntasks-per-node=2
#SBATCH --exclusive
#SBATCH --time=2:00:00
#SBATCH --propagate=NONE
set -euo pipefail

for ((nodes = 1; nodes <= SLURM_JOB_NUM_NODES; nodes *= 2)); do
  srun --nodes=$nodes --ntasks=$((nodes * SLURM_NTASKS_PER_NODE)) --cpu-bind=none \
    "${HUBWIRE:-hubwire}" run "$@" --repeat 3 --output none --stats scaling-$nodes.json
done

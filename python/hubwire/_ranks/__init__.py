"""Where a graph is resident, and how tasks reach it."""

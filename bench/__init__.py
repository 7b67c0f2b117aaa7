"""Races against other graph engines, and regression checks. See docs/benchmarking.md."""

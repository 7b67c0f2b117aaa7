"""One adapter for each engine in a race."""

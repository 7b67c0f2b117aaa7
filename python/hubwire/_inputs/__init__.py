"""The functions that create a Graph."""

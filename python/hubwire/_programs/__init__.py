"""Vertex programs: the driver, the runner process, the interpreter, the compiler and Spark."""

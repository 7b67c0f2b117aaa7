"""Caches, loads and runs compiled programs. Only a cache miss imports the compiler and Numba."""

"""Compiles a program's undecorated methods with Numba, preserving Python's semantics.

Numba's integers wrap, and it converts an int to a float wherever the two are unified. So it is
given neither: `rewriter` replaces each operation of a method with a lowering rule, on values that
carry their Python type as a tag. Numba infers the types, and LLVM removes the guards that cannot
fail.

An operation that has no rule, would raise, or would overflow 64 bits compiles to a failing guard.
The runner then repeats that one call in Python, which either raises the user's exception or shows
that the program must be interpreted.
"""

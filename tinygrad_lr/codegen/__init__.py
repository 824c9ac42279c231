"""`jit`: record one run of a function, and print it as straight-line NumPy."""

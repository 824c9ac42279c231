"""Automatic differentiation. tensor.py, op.py and backward.py, in that order, are all of it."""

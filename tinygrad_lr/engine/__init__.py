"""Automatic differentiation. Read tensor.py, op.py and backward.py first, in that order."""

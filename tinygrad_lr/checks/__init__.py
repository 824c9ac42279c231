"""Gradient checking: backward rules against finite differences."""

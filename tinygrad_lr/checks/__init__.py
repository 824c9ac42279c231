"""Gradient checking: backward rules against finite differences. Start with differences.py."""

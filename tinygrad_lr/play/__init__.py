"""The playground: plain functions from JSON to JSON, a thin server, and the page that shows them.

Python computes every number and remembers nothing. The page keeps the setup and the run so far,
and sends what a function needs with each request.
"""

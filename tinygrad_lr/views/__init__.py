"""Ways to look at a computation: graph, text, page, diagnosis and plots."""

"""Model files, and tables, which go one way: grid, table, columns, dataset, report."""

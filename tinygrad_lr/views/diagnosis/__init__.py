"""The checks that `diagnose` runs, one family per file, and what they share."""

"""The faults that `diagnose` looks for, one family per file."""

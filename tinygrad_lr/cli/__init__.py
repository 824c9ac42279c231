"""The `tinygrad-lr` command: one file per subcommand."""

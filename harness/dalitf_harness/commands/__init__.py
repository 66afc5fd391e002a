"""One module per subcommand, with `configure(parser)` and `execute(args) -> exit code`."""

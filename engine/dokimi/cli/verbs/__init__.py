"""Each module is one verb: a docstring, `arguments(parser)` and `main(args) -> exit status`."""

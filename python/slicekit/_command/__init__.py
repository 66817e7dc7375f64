"""The `slicekit` command."""

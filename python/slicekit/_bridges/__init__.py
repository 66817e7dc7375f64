"""What the compiled module calls for cases that are rare and particular to one library."""

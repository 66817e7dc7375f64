"""What the C++ module calls back, for cases that are rare and particular to one library."""

"""Arrays in files. The headers are read here, and the elements by the engine."""

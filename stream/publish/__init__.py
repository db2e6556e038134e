"""Where results go: the sink, and the output topics behind it."""

"""Static pipelines: splitting a program into stages, and running micro-batches through them."""

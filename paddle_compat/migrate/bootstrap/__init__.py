"""Put on `PYTHONPATH` for child processes, so that Python runs the `sitecustomize` in it."""

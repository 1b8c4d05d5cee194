"""The optimizers' ops. Each changes a parameter and its state in place, unless `SkipUpdate` is true."""

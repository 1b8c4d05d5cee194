"""Running programs against a scope."""

"""Paddle 3's programs (`.json`), whose ops are kernels and whose values are each written once."""

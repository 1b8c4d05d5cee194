"""Paddle's namespace: what each release has, and what each of its paths gives here."""

"""Rewrites of programs. `distributed.passes` offers them under Paddle's names."""

"""Paddle's file formats."""

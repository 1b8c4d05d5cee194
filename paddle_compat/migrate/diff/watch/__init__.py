"""Watches a script's layers from inside its process, on either side of a comparison.

The real Paddle's interpreter loads this package by its path. So it keeps to Python 3.7, NumPy and the API that
both sides have, and imports nothing else of ours.
"""

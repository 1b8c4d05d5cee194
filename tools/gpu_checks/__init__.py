"""The checks that `gpu_check.py` runs."""

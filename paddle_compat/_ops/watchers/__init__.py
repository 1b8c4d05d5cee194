"""Observers of the ops that run."""

"""Stubs for editors, of the names that load lazily. `tools/editor_stubs.py` writes them."""

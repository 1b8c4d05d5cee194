# Written by tools/editor_stubs.py.
__all__ = []

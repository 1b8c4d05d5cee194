"""Ops for object detection. A box is a row of left, top, right, bottom."""

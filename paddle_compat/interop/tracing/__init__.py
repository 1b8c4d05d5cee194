"""Tracing a whole model with `torch.export`, for `.pt2` and ONNX.

The trace is one flat graph, in which markers show where each loop and branch starts and ends. `pt2.py` and
`onnx.py` then cut those parts out. An op is traced through its entry in the op table, unless that reads values
or loops in Python: then it has a form here.
"""

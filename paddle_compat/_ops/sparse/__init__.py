"""Ops on the parts of sparse tensors: indices of shape `[sparse axes, count]`, and a row of values for each."""

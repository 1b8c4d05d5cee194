"""Ops on LoD tensors. Each works on the whole batch at once."""

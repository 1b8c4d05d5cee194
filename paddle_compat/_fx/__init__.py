"""Programs as torch.fx graphs: lowering them, making them runnable, and writing them back."""

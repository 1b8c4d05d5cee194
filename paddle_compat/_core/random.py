"""Seeds. Random streams are torch's."""

import torch


def seed(seed: int) -> torch.Generator:
    """Make the run repeatable, on every device."""
    return torch.manual_seed(int(seed))


def generator_for(seed: int, device: torch.device) -> torch.Generator | None:
    """The generator for an op's `seed` attribute: 0 is the global stream, and any other repeats at each call."""
    return torch.Generator(device).manual_seed(seed) if seed and device.type != "meta" else None

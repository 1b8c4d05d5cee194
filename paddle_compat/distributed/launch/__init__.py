"""Starting a job's ranks with Paddle's flags, on torch's elastic agent."""

from .main import launch

__all__ = ["launch"]

"""The launcher under its older name, `python -m paddle.distributed.fleet.launch`."""

from ..launch import launch

__all__ = ["launch"]

if __name__ == "__main__":
    launch()

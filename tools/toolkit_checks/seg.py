"""PaddleSeg: each model and each backbone that its configs use."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from . import Case

TITLE = "PaddleSeg 2.8"
REPOSITORY = "PaddleSeg"
WORKFLOW_API = "2.4"


def without_weights(config: Any) -> Any:
    if isinstance(config, dict):
        return {key: None if "pretrain" in key else without_weights(item) for key, item in config.items()}
    return config


def build(config: dict) -> Case:
    from paddleseg.cvlibs import SegBuilder

    from .step import image

    model = SegBuilder(None).build_component(config)
    x = image(1, 3, 64, 64)
    return Case(model, lambda: model(x), lambda: model(x))


def architectures(repository: Path) -> dict[str, Callable[[], Case]]:
    from paddleseg.cvlibs.config import parse_from_yaml

    found: dict[str, Callable[[], Case]] = {}
    for path in sorted(repository.glob("configs/[a-z]*/*.yml")):
        config = without_weights(parse_from_yaml(str(path)).get("model"))
        if config:
            found.setdefault(config["type"], partial(build, config | {"num_classes": 5}))
    return found

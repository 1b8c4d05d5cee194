"""The logger that fleet programs write to."""

import logging

logger = logging.getLogger("paddle.distributed.fleet")
logger.setLevel(logging.INFO)
logger.propagate = False
logger.addHandler(_handler := logging.StreamHandler())
_handler.setFormatter(
    logging.Formatter("[%(asctime)s] [%(levelname)8s] %(filename)s:%(lineno)d - %(message)s")
)


def set_log_level(level: str | int) -> None:
    logger.setLevel(level.upper() if isinstance(level, str) else level)


def get_log_level_code() -> int:
    return logger.getEffectiveLevel()


def get_log_level_name() -> str:
    return logging.getLevelName(get_log_level_code())

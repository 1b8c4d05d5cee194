"""What `set_verbosity` and `set_code_level` switch on: a log of traces, and of rewritten source."""

import ast
import logging
import os

from ..._core.checks import check_type

VERBOSITY_ENV_NAME = "TRANSLATOR_VERBOSITY"
CODE_LEVEL_ENV_NAME = "TRANSLATOR_CODE_LEVEL"
#: The code level that stands for the finished rewrite.
LOG_AllTransformer = 100


class TranslatorLogger:
    logger_name = "Dynamic-to-Static"

    def __init__(self) -> None:
        #: None leaves a level to its environment variable.
        self.verbosity_level: int | None = None
        self.transformed_code_level: int | None = None
        self.need_to_echo_log_to_stdout = self.need_to_echo_code_to_stdout = False
        self.logger = logging.getLogger(self.logger_name)
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(asctime)s %(name)s %(levelname)s: %(message)s"))
        self.logger.addHandler(handler)
        self.logger.setLevel(logging.INFO)
        self.logger.propagate = False

    def write(self, severity: int, message: str, args: tuple[object, ...], echoes: bool) -> None:
        text = message % args if args else message
        self.logger.log(severity, "%s", text)
        if echoes:
            print(f"{self.logger_name} {logging.getLevelName(severity)}: {text}")


_TRANSLATOR_LOGGER = TranslatorLogger()


def _level(chosen: int | None, variable: str) -> int:
    if chosen is not None:
        return chosen
    try:
        return int(os.environ.get(variable) or -1)
    except ValueError:
        raise ValueError(f"{variable} must be an integer, but is {os.environ[variable]!r}.") from None


def get_verbosity() -> int:
    return _level(_TRANSLATOR_LOGGER.verbosity_level, VERBOSITY_ENV_NAME)


def get_code_level() -> int:
    return _level(_TRANSLATOR_LOGGER.transformed_code_level, CODE_LEVEL_ENV_NAME)


def set_verbosity(level: int | None = 0, also_to_stdout: bool = False) -> None:
    """Log a line for each trace, for any level above 0."""
    check_type(level, "level", (int, type(None)))
    _TRANSLATOR_LOGGER.verbosity_level = level
    _TRANSLATOR_LOGGER.need_to_echo_log_to_stdout = also_to_stdout


def set_code_level(level: int | None = LOG_AllTransformer, also_to_stdout: bool = False) -> None:
    """Log each function's rewritten source when it is first traced, for any level above 0."""
    check_type(level, "level", (int, type(None)))
    _TRANSLATOR_LOGGER.transformed_code_level = level
    _TRANSLATOR_LOGGER.need_to_echo_code_to_stdout = also_to_stdout


def _write(severity: int, message: str, args: tuple[object, ...]) -> None:
    _TRANSLATOR_LOGGER.write(severity, message, args, _TRANSLATOR_LOGGER.need_to_echo_log_to_stdout)


def error(msg: str, *args: object) -> None:
    _write(logging.ERROR, msg, args)


def warn(msg: str, *args: object) -> None:
    if get_verbosity() != -1:
        _write(logging.WARNING, msg, args)


def log(level: int, msg: str, *args: object) -> None:
    if level <= get_verbosity():
        _write(logging.INFO, f"(Level {level}) {msg}", args)


def log_transformed_code(level: int, ast_node: ast.AST, transformer_name: str) -> None:
    """The rewrite is one pass here, so each code level above 0 shows all of it."""
    if get_code_level() > 0:
        text = f"The code after {transformer_name} (level {level}):\n{ast.unparse(ast_node)}"
        _TRANSLATOR_LOGGER.write(logging.INFO, text, (), _TRANSLATOR_LOGGER.need_to_echo_code_to_stdout)

"""The launcher's switch for measuring test coverage."""

import os

WITH_COVERAGE = "PADDLE_COMPAT_WITH_COVERAGE"


def run_with_coverage(*enable: bool) -> bool:
    """With an argument, say whether ranks run under `coverage`. Returns the setting."""
    if enable:
        os.environ[WITH_COVERAGE] = "1" if enable[0] else ""
    return bool(os.environ.get(WITH_COVERAGE))

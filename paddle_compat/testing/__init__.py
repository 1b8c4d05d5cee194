"""What Paddle's unit tests, and suites written like them, need in order to run. See docs/testing.md."""

from .._core.namespace import lazy_names as _lazy_names
from .environment import install

__getattr__ = _lazy_names(__name__, {"testing.eager_op_test": "OpTest"})

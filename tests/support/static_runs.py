"""Building and running a small static program in a few lines."""

from contextlib import ExitStack

import numpy as np

from paddle_compat import fluid
from paddle_compat._core.state import state


class Run(ExitStack):
    """Static mode, with programs, names and a scope of its own."""

    def __enter__(self):
        self.main, self.startup, self.feed = fluid.Program(), fluid.Program(), {}
        self.executor, self.started = fluid.Executor(fluid.CPUPlace()), False
        self.enter_context(state.changed(static=True))
        self.enter_context(fluid.program_guard(self.main, self.startup))
        self.enter_context(fluid.unique_name.guard())
        self.enter_context(fluid.scope_guard(fluid.Scope()))
        return self

    def data(self, values, lengths=None):
        """A variable that is fed these values, with floats as float32."""
        array, name = np.asarray(values), f"data_{len(self.feed)}"
        array = array.astype("float32") if array.dtype.kind == "f" else array
        self.feed[name] = fluid.create_lod_tensor(array, lengths, fluid.CPUPlace()) if lengths else array
        return fluid.data(name, array.shape, array.dtype, len(lengths or ()))

    def _start(self):
        if not self.started:
            self.executor.run(self.startup)
            self.started = True

    def parameters(self):
        self._start()
        scope = fluid.global_scope()
        return {p.name: np.array(scope.find_var(p.name).get_tensor()) for p in self.main.all_parameters()}

    def __call__(self, fetches, **options):
        self._start()
        return self.executor.run(self.main, self.feed, list(fetches), **options)

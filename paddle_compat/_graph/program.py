"""Program, the default programs, and the guards that say where new ops go."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from .._core.checks import check_type
from .._core.level import Level
from .._core.state import state
from .._core.tensor import Tensor
from .block import Block
from .operator import Operator, OpRole
from .variable import Variable

_TRAINING_ONLY = OpRole.Backward | OpRole.Optimize | OpRole.LRSched


@contextmanager
def _setting(owner: object, **fields: object) -> Iterator[None]:
    """Set attributes until the end of the block."""
    before = {name: getattr(owner, name) for name in fields}
    vars(owner).update(fields)
    try:
        yield
    finally:
        vars(owner).update(before)


class Program:
    #: `attach` and `_formats.attach` add these, which need modules above this one.
    desc: Any
    parse_from_string: Any

    _global_seed = 0
    #: For a program that 1.x code builds in a process of another level: the level at which it is built.
    _level: Level | None = None

    def __init__(self) -> None:
        #: Grows at every edit. Whatever is derived from the program is cached against it.
        self._version = 0
        self._compiled: dict[Any, Any] = {}
        self.blocks = [Block(self, 0)]
        self.current_block_idx = 0
        self._seed = Program._global_seed
        self._op_role: int = OpRole.Forward
        #: The parameter and gradient whose update new ops belong to.
        self._op_role_var: tuple[str, ...] = ()
        #: Dygraph tensors that ops use, by variable name. The executor reads and writes them, not the scope.
        self._captured: dict[str, Tensor] = {}
        #: A layer of 1.5 or 1.6 was made while this was the default program, as it is for a whole dygraph guard.
        self._has_name_scopes = False
        #: Each is called with the scope before every run, as a learning-rate schedule needs.
        self._before_run: list[Callable[[Any], None]] = []
        #: Takes over `Executor.run` for this program, as a pipeline does: `(place, feed, fetches, scope, merged)`.
        self._runner: Callable[..., Any] | None = None
        #: If other ranks hold some of the parameters: the program, perhaps this one, that has this rank's.
        self._own_share: Program | None = None

    def _edited(self) -> None:
        self._version += 1

    @property
    def random_seed(self) -> int:
        """If not 0, the seed of the initializers and dropouts that are added from now on."""
        return self._seed

    @random_seed.setter
    def random_seed(self, seed: int) -> None:
        if not isinstance(seed, int):
            raise ValueError(f"random_seed must be an int, not {type(seed).__name__}.")
        self._seed = seed

    def global_seed(self, seed: int = 0) -> None:
        """Set `random_seed` on this program, and on every program that is made from now on."""
        self.random_seed = Program._global_seed = seed

    @property
    def num_blocks(self) -> int:
        return len(self.blocks)

    def block(self, index: int) -> Block:
        return self.blocks[index]

    def global_block(self) -> Block:
        return self.blocks[0]

    def current_block(self) -> Block:
        return self.blocks[self.current_block_idx]

    def _create_block(self, parent_idx: int | None = None) -> Block:
        parent = self.current_block_idx if parent_idx is None else parent_idx
        self.current_block_idx = len(self.blocks)
        self.blocks.append(Block(self, self.current_block_idx, parent))
        return self.current_block()

    def _rollback(self) -> None:
        self.current_block_idx = self.current_block().parent_idx

    def list_vars(self) -> Iterator[Variable]:
        return (var for block in self.blocks for var in list(block.vars.values()))

    def all_parameters(self) -> list[Any]:
        return [parameter for block in self.blocks for parameter in block.iter_parameters()]

    def _backward_role_guard(self) -> AbstractContextManager[None]:
        return _setting(self, _op_role=OpRole.Backward)

    def _optimized_guard(self, param_and_grads: Any = ()) -> AbstractContextManager[None]:
        names = tuple(getattr(x, "name", x) for x in param_and_grads if x is not None)
        return _setting(self, _op_role=OpRole.Optimize, _op_role_var=names)

    def _lr_schedule_guard(self, is_with_opt: bool = False) -> AbstractContextManager[None]:
        return _setting(self, _op_role=OpRole.LRSched | (OpRole.Optimize if is_with_opt else 0))

    def _labels(self) -> dict[str, Any]:
        """The attributes that the open guards give a new op."""
        labels = {
            "op_role": int(self._op_role),
            "op_device": _defaults.device,
            "op_namescope": _defaults.path,
        }
        return labels | {"op_role_var": list(self._op_role_var)} if self._op_role_var else labels

    def clone(self, for_test: bool = False) -> "Program":
        """A copy. For testing, it has no backward or optimizer ops, and its ops have `is_test` set."""
        if not for_test:
            return self._copy(lambda op: True)
        # As in Paddle, a program with no backward pass yet keeps all its ops, so it moves a schedule on.
        trains = any(op.attrs.get("op_role", 0) & OpRole.Backward for op in self.global_block().ops)
        twin = self._copy(lambda op: not (trains and op.attrs.get("op_role", 0) & _TRAINING_ONLY))
        twin._before_run = []
        twin._set_is_test()
        used = {
            n for block in twin.blocks for op in block.ops for n in op.input_arg_names + op.output_arg_names
        }
        for block in twin.blocks:
            for name, var in list(block.vars.items()):
                written = self.blocks[block.idx].vars[name].op is not None
                if name not in used and written and not hasattr(var, "trainable"):
                    block._remove_var(name)
        return twin

    def _set_is_test(self) -> None:
        for op in (op for block in self.blocks for op in block.ops if "is_test" in op.attrs):
            op._set_attr("is_test", True)

    def _copy(self, keep: Callable[[Operator], bool]) -> "Program":
        """A copy with every variable, and the ops that `keep` accepts."""
        twin = Program()
        twin._level = self._level
        twin._seed, twin._captured, twin._before_run = (
            self._seed,
            dict(self._captured),
            list(self._before_run),
        )
        twin.blocks = [Block(twin, block.idx, block.parent_idx) for block in self.blocks]
        for block, copy in zip(self.blocks, twin.blocks):
            for var in block.vars.values():
                var._copy_to(copy)
        for block, copy in zip(self.blocks, twin.blocks):
            for op in filter(keep, block.ops):
                copy.adopt(op)
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> "Program":
        return self.clone()

    def to_string(self, throw_on_error: bool = False, with_details: bool = False) -> str:
        return "".join(block.to_string(throw_on_error, with_details) + "\n" for block in self.blocks)

    def __repr__(self) -> str:
        return self.to_string()


class _Defaults:
    def __init__(self) -> None:
        self.main, self.startup, self.device = Program(), Program(), ""
        #: The path of name scopes, such as `/s1/s2/`, and how often each has been entered.
        self.path = "/"
        self.scopes_seen: Counter[str] = Counter()


_defaults = _Defaults()
state.program_level = lambda: _defaults.main._level


def default_main_program() -> Program:
    return _defaults.main


def default_startup_program() -> Program:
    return _defaults.startup


def switch_main_program(program: Program) -> Program:
    before, _defaults.main = _defaults.main, program
    return before


def switch_startup_program(program: Program) -> Program:
    before, _defaults.startup = _defaults.startup, program
    return before


@contextmanager
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    """Record ops into `main_program`, and initializers into `startup_program`."""
    check_type(main_program, "main_program", Program)
    check_type(startup_program, "startup_program", (Program, type(None)))
    with _setting(_defaults, main=main_program, startup=startup_program or _defaults.startup):
        yield


@contextmanager
def block_guard(block: Block) -> Iterator[None]:
    """Record ops into a given block of any program."""
    with _setting(block.program, current_block_idx=block.idx), program_guard(block.program):
        yield


@contextmanager
def device_guard(device: str | None = None) -> Iterator[None]:
    """Tag new ops with "cpu", "gpu", "gpu:N" or "gpu:all". A pipeline is split by these tags."""
    kind, colon, index = (device or "").partition(":")
    if kind not in ("", "cpu", "gpu") or (
        colon and (kind != "gpu" or not (index.isdigit() or index == "all"))
    ):
        raise ValueError(f"device must be 'cpu', 'gpu', 'gpu:N' or 'gpu:all', not {device!r}.")
    with _setting(_defaults, device=device or ""):
        yield


@contextmanager
def name_scope(prefix: str | None = None) -> Iterator[None]:
    """Label new ops with a path, in their attribute `op_namescope`. A repeated prefix is numbered."""
    if not prefix:
        raise AssertionError("A name scope needs a prefix.")
    path = _defaults.path + prefix
    count = _defaults.scopes_seen[path]
    _defaults.scopes_seen[path] += 1
    with labelled(f"{path}_{count}/" if count else f"{path}/"):
        yield


def labelled(path: str) -> AbstractContextManager[None]:
    return _setting(_defaults, path=path)

"""Program, the default programs, and the guards that say where new ops go."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from .._core.checks import check_choice, check_type
from .._core.dtype import VarType
from .._core.level import Level
from .._core.parameter import Trainable
from .._core.state import state
from .._core.tensor import Tensor
from .block import Block
from .dataflow import Dataflow
from .operator import Operator, OpRole, as_list
from .scope import LoDTensor, Scope
from .variable import Described, Variable, name_of

_OPTIMIZING = OpRole.Optimize | OpRole.LRSched
_NO_VALUE = (VarType.FEED_MINIBATCH, VarType.FETCH_LIST, VarType.READER, VarType.RAW)
#: The key under which a saved dygraph state dict maps its keys to the parameters' names.
_NAME_TABLE = "StructuredToParameterName@@"


@contextmanager
def _setting(owner: object, **fields: object) -> Iterator[None]:
    """Set attributes until the end of the block."""
    before = {name: getattr(owner, name) for name in fields}
    vars(owner).update(fields)
    try:
        yield
    finally:
        vars(owner).update(before)


class Program(Described):
    #: `_formats.attach` adds it, since it needs modules above this one.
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

    def _append_block(self, parent_idx: int) -> Block:
        self.blocks.append(Block(self, len(self.blocks), parent_idx))
        return self.blocks[-1]

    def _create_block(self, parent_idx: int | None = None) -> Block:
        block = self._append_block(self.current_block_idx if parent_idx is None else parent_idx)
        self.current_block_idx = block.idx
        return block

    def _rollback(self) -> None:
        self.current_block_idx = self.current_block().parent_idx

    def list_vars(self) -> Iterator[Variable]:
        return (var for block in self.blocks for var in list(block.vars.values()))

    def all_parameters(self) -> list[Any]:
        return [parameter for block in self.blocks for parameter in block.iter_parameters()]

    def _all_ops(self) -> list[Operator]:
        return [op for block in self.blocks for op in block.ops]

    def _unused_vars(self) -> list[Variable]:
        used = {name for op in self._all_ops() for name in op.input_arg_names + op.output_arg_names}
        return [var for var in self.list_vars() if var.name not in used]

    def _optimizer_vars(self) -> list[Variable]:
        ops = self._all_ops()
        read = {name for op in ops if op._has_role(_OPTIMIZING) for name in op.input_arg_names}
        read -= {name for op in ops if not op._has_role(_OPTIMIZING) for name in op.input_arg_names}
        held = (var for var in self.list_vars() if var.persistable and var.type not in _NO_VALUE)
        return [v for v in held if not isinstance(v, Trainable) and (v.belong_to_optimizer or v.name in read)]

    def state_dict(self, mode: str = "all", scope: Scope | None = None) -> dict[str, LoDTensor]:
        """The values of the parameters ("param"), the optimizer's state ("opt"), or both."""
        check_type(scope, "scope", (Scope, type(None)))
        check_type(mode, "mode", str)
        check_choice(mode, "mode", ("param", "opt", "all"))
        variables = self.all_parameters() if mode != "opt" else []
        variables += self._optimizer_vars() if mode != "param" else []
        return {var.name: var.get_value(scope) for var in variables}

    def set_state_dict(self, state_dict: Mapping[str, Any], scope: Scope | None = None) -> None:
        """Set the variables that the dict names. As in Paddle, one that is absent or doesn't fit is a warning."""
        check_type(state_dict, "state_dict", dict)
        variables, renamed = {var.name: var for var in self.list_vars()}, state_dict.get(_NAME_TABLE, {})
        for key, value in state_dict.items():
            name = renamed.get(key, key)
            if name in variables:
                try:
                    variables[name].set_value(value, scope)
                except (TypeError, ValueError) as error:
                    warnings.warn(f"Skip loading for {name!r}. {error}", stacklevel=2)
            elif key != _NAME_TABLE:
                warnings.warn(f"Skip loading for {name!r}, which is not in the program.", stacklevel=2)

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
        trains = any(op._is_backward_op() for op in self.global_block().ops)
        twin = self._copy(lambda op: not (trains and op._has_role(OpRole.Backward | _OPTIMIZING)))
        twin._before_run = []
        twin._set_is_test()
        for var in twin._unused_vars():
            was_written = self.blocks[var.block.idx].vars[var.name].op is not None
            if was_written and not hasattr(var, "trainable"):
                var.block._remove_var(var.name)
        return twin

    def _inference_optimize(self, prune_read_op: bool = True) -> "Program":
        """A copy whose ops have `is_test` set, and which by default is fed in place of its readers."""
        twin = self._copy(lambda op: not (prune_read_op and op.type == "read"))
        twin._set_is_test()
        return twin

    def _set_is_test(self, is_test: bool = True) -> None:
        for op in self._all_ops():
            if "is_test" in op.attrs:
                op._set_attr("is_test", is_test)

    def _prune(self, targets: Any) -> "Program":
        return self._prune_with_input([], targets)

    def _prune_with_input(self, feeded_var_names: Any, targets: Any) -> "Program":
        """A copy with only the ops that `targets` (variables, names or ops) need, given that some names are fed."""
        block, fed, targets = self.global_block(), as_list(feeded_var_names), as_list(targets)
        if not all(isinstance(name, str) for name in fed):
            raise ValueError(f"feeded_var_names must hold names, not {fed!r}.")
        if not targets or not all(isinstance(target, Variable | Operator | str) for target in targets):
            raise ValueError(f"The targets must be variables, names or ops, not {targets!r}.")
        ops = [t for t in targets if isinstance(t, Operator)]
        names = [block.var(name_of(t)).name for t in targets if not isinstance(t, Operator)]
        # An optimizer writes a parameter, but a request for the parameter is not one for the update.
        trains = any(op._is_optimize_op() for op in ops)
        flow = Dataflow([op for op in block.ops if trains or not op._is_optimize_op()])
        needed = set(flow.needed_for(names, ops, fed))
        for op in self._all_ops():  # A sub-block comes after the block of its op.
            if op.sub_block and op in needed:
                needed.update(op.sub_block.ops)
        twin, ends = self._copy(lambda op: op in needed), {*names, *fed}
        for var in twin._unused_vars():
            if var.name not in ends:
                var.block._remove_var(var.name)
        return twin

    def _copy(self, keep: Callable[[Operator], bool]) -> "Program":
        """A copy with every variable, and the ops that `keep` accepts."""
        twin = Program()
        twin._level, twin._seed = self._level, self._seed
        twin._captured, twin._before_run = dict(self._captured), list(self._before_run)
        twin.blocks = [Block(twin, block.idx, block.parent_idx) for block in self.blocks]
        for block, copy in zip(self.blocks, twin.blocks):
            for var in block.vars.values():
                var._copy_to(copy)
        for block, copy in zip(self.blocks, twin.blocks):
            for op in filter(keep, block.ops):
                copy.adopt(op)
        return twin

    def _sync_with_cpp(self) -> None:
        """After assigning `desc`, Paddle's callers put in blank blocks for this to fill."""
        self.blocks = vars(self).pop("_described_blocks", self.blocks)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Program":
        return self.clone()

    def to_string(self, throw_on_error: bool = False, with_details: bool = False) -> str:
        return "".join(block.to_string(throw_on_error, with_details) + "\n" for block in self.blocks)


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
    kind, _, index = (device or "").partition(":")
    is_numbered_gpu = kind == "gpu" and (index.isdigit() or index == "all")
    if device and device not in ("cpu", "gpu") and not is_numbered_gpu:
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

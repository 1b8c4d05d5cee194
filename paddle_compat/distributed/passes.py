"""Passes under Paddle's names, and the classes with which users write and order their own."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from .._core.checks import check_type
from .._core.errors import at_user_line, nearest
from .._core.namespace import lazy_names as _lazy_names
from .._graph.program import Program
from .._passes import Pass, Stage, passes_at
from .._passes.applying import rewrite
from .._passes.users import GraphPass, apply_graph_pass

__all__ = ["PassBase", "PassContext", "PassManager", "PassType", "new_pass", "register_pass"]
# `distributed.passes.pass_base` is a legacy path, so this has to pass for a package.
__path__: list[str] = []
__getattr__ = _lazy_names(__name__)


class UnknownPass(ValueError, AssertionError):
    """Paddle asserts that a pass exists."""


class PassType:
    UNKNOWN, COMM_OPT, CALC_OPT, PARALLEL_OPT, FUSION_OPT = range(5)


class _Attributes:
    def __init__(self) -> None:
        self._attrs: dict[str, Any] = {}

    def set_attr(self, key: str, value: Any) -> Any:
        self._attrs[key] = value
        return self

    def get_attr(self, key: str, default: Any = None) -> Any:
        return self._attrs.get(key, default)


class PassContext(_Attributes):
    """What passes tell each other, and the passes that have been applied."""

    def __init__(self) -> None:
        super().__init__()
        self.passes: list[PassBase] = []


class PassBase(_Attributes, ABC):
    """A subclass says whether it is ready, which passes it may follow, and what it does to a program."""

    name: ClassVar[str | None] = None

    @abstractmethod
    def _check_self(self) -> bool: ...

    @abstractmethod
    def _check_conflict(self, other_pass: "PassBase") -> bool: ...

    @abstractmethod
    def _apply_single_impl(
        self, main_program: Program, startup_program: Program, context: PassContext
    ) -> None: ...

    def _type(self) -> int:
        return PassType.UNKNOWN

    def _may_follow(self, earlier: Sequence["PassBase"]) -> bool:
        """No pass runs twice, and only a fusion follows a fusion, since fused ops hide what others look for."""
        is_fusion = self._type() == PassType.FUSION_OPT
        return all(
            type(other) is not type(self)
            and (is_fusion or other._type() != PassType.FUSION_OPT)
            and self._check_conflict(other)
            for other in earlier
        )

    def apply(
        self,
        main_programs: list[Program],
        startup_programs: list[Program],
        context: PassContext | None = None,
    ) -> PassContext:
        check_type(main_programs, "main_programs", list)
        check_type(startup_programs, "startup_programs", list)
        if len(main_programs) != len(startup_programs):
            raise ValueError("There must be one startup program for each main program.")
        context = PassContext() if context is None else context
        if self._check_self() and self._may_follow(context.passes):
            self._apply_impl(main_programs, startup_programs, context)
            context.passes.append(self)
        return context

    def _apply_impl(
        self, main_programs: list[Program], startup_programs: list[Program], context: PassContext
    ) -> None:
        for main, startup in zip(main_programs, startup_programs):
            self._apply_single_impl(main, startup, context)


_Registered = TypeVar("_Registered", bound=type[PassBase] | GraphPass)
_REGISTERED: dict[str, type[PassBase]] = {}


def register_pass(name: str) -> Callable[[_Registered], _Registered]:
    """For a subclass of PassBase, or for a function of a `torch.fx.GraphModule`."""

    def register(given: _Registered) -> _Registered:
        if isinstance(given, type) and not issubclass(given, PassBase):
            raise TypeError(f"A pass's class must derive from PassBase, but {given.__name__} doesn't.")
        fields = {"function": staticmethod(given)}
        cls: type[PassBase] = given if isinstance(given, type) else type(name, (_GraphPass,), fields)
        _REGISTERED[name], cls.name = cls, name
        return given

    return register


def new_pass(name: str, pass_attrs: Mapping[str, Any] | None = None) -> PassBase:
    if name not in _REGISTERED:
        raise UnknownPass(at_user_line(f"There is no pass {name!r}.{nearest(name, _REGISTERED)}"))
    made = _REGISTERED[name]()
    for key, value in (pass_attrs or {}).items():
        made.set_attr(key, value)
    return made


class PassManager:
    """Applies passes in order. With `auto_solve_conflict`, it reorders them, or drops those that fit nowhere."""

    def __init__(
        self, passes: Sequence[PassBase], context: PassContext | None = None, auto_solve_conflict: bool = True
    ) -> None:
        self.context = PassContext() if context is None else context
        self._passes = [] if auto_solve_conflict else list(passes)
        for candidate in passes if auto_solve_conflict else ():
            if candidate._check_self() and candidate._may_follow(self.context.passes):
                self._insert(candidate)

    def _insert(self, new: PassBase) -> None:
        # This fusion would take the ops that longer patterns look for, so it stays last.
        end = len(self._passes) - (self.names[-1:] == ["fuse_elewise_add_act"])
        for at in range(end, -1, -1):
            if new._may_follow(self._passes[:at]) and all(p._may_follow([new]) for p in self._passes[at:]):
                return self._passes.insert(at, new)

    @property
    def passes(self) -> tuple[PassBase, ...]:
        return tuple(self._passes)

    @property
    def names(self) -> list[str | None]:
        return [each.name for each in self._passes]

    def apply(self, main_programs: list[Program], startup_programs: list[Program]) -> PassContext:
        for each in self._passes:
            self.context = each.apply(main_programs, startup_programs, self.context)
        return self.context


class _AlwaysReady(PassBase):
    def _check_self(self) -> bool:
        return True

    def _check_conflict(self, other_pass: PassBase) -> bool:
        return True


def _own_part(program: Program) -> Program:
    part: Program = getattr(program, "_pipeline_opt", {}).get("section_program", program)
    return part


class _GraphPass(_AlwaysReady):
    """A user's function. It gets the pass's attributes as keywords."""

    function: Callable[..., object]

    def _apply_single_impl(
        self, main_program: Program, startup_program: Program, context: PassContext
    ) -> None:
        apply_graph_pass(lambda module: self.function(module, **self._attrs), _own_part(main_program))


class _BuiltIn(_AlwaysReady):
    kind: ClassVar[Pass]

    def set_attr(self, key: str, value: Any) -> Any:
        if key not in self.kind.options:
            message = f"The pass {self.name!r} has no attribute {key!r}.{nearest(key, self.kind.options)}"
            raise ValueError(at_user_line(message))
        return super().set_attr(key, value)

    def get_attr(self, key: str, default: Any = None) -> Any:
        return super().get_attr(key, self.kind.options.get(key) if default is None else default)

    def _type(self) -> int:
        return PassType.COMM_OPT if self.kind.communicates else PassType.FUSION_OPT

    def _apply_single_impl(
        self, main_program: Program, startup_program: Program, context: PassContext
    ) -> None:
        for block in _own_part(main_program).blocks:
            rewrite(block, [type(self.kind)(**self._attrs)])


for _kind in passes_at(Stage.PROGRAM):
    for _name in (_kind.name, *_kind.other_names):
        register_pass(_name)(type(f"{type(_kind).__name__}Pass", (_BuiltIn,), {"kind": _kind}))

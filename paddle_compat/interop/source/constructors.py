"""The calls in `__init__`. What differs between the modules of one class becomes that class's parameters."""

import re
from itertools import groupby

from .expressions import Code, Text, identifier, render
from .outlining import IDENTITY
from .statements import Construction

Argument = Code | Construction
#: What each module of a class has in one place. None where a module lacks the child that the place is in.
Column = list[Argument | None]
LISTS = ("nn.Sequential", "nn.ModuleList")
_TRUE, _FALSE, _NONE = Text("True"), Text("False"), Text("None")


def construction_text(made: Argument) -> str:
    if not isinstance(made, Construction):
        return render(made, str)
    given = {
        key: x for key, x in made.arguments.items() if key not in made.defaults or x != made.defaults[key]
    }
    parts = [f"{key}=" * (key in made.defaults) + construction_text(x) for key, x in given.items()]
    if made.callee == "if":
        return "{} if {} else nn.Identity()".format(*parts)
    if "requires_grad" in given and made.callee != "nn.Parameter":
        return f"{made.callee}({', '.join(parts[:-1])}).requires_grad_({construction_text(given['requires_grad'])})"
    if made.callee not in LISTS:
        return f"{made.callee}({', '.join(parts)})"
    runs = [(text, len(list(same))) for text, same in groupby(parts)]
    if made.callee == "nn.ModuleList" and len(runs) == 1 and len(parts) > 2:
        return f"nn.ModuleList({parts[0]} for _ in range({len(parts)}))"
    items = ", ".join(
        f"*({text} for _ in range({n}))" if n > 2 else ", ".join([text] * n) for text, n in runs
    )
    return f"nn.Sequential({items})" if made.callee == "nn.Sequential" else f"nn.ModuleList([{items}])"


class Parameters:
    """The parameters of one class. Places whose columns agree share one."""

    def __init__(self, taken: set[str]) -> None:
        self.taken = taken
        self.columns: dict[str, Column] = {}
        self.defaults: dict[str, Argument] = {}
        self._child = ""

    @property
    def ordered(self) -> list[str]:
        return sorted(
            self.columns, key=lambda key: (key in self.defaults, key[:3] != "in_", key[:4] != "out_")
        )

    def of_child(self, column: Column, name: str) -> Argument:
        self._child = name
        unified, self._child = self.unified(column, name), ""
        return unified

    def unified(self, column: Column, hint: str, default: Argument | None = None) -> Argument:
        present = [x for x in column if x is not None]
        first = present[0]
        if all(x == first for x in present):
            return first
        made = [x for x in present if isinstance(x, Construction) and x != IDENTITY]
        if (
            len(made) + present.count(IDENTITY) < len(present)
            or len({(x.callee, *x.arguments) for x in made}) > 1
        ):
            return self.parameter(column, hint, default)
        if len(made) < len(present):
            switch = self.parameter(
                [x and (_FALSE if x == IDENTITY else _TRUE) for x in column], hint, _FALSE
            )
            module = self.unified([None if x == IDENTITY else x for x in column], hint)
            return Construction("if", {"module": module, "switch": switch})
        arguments = {}
        for key in made[0].arguments:
            inner = [x.arguments[key] if isinstance(x, Construction) else None for x in column]
            name = (
                hint
                if key.isdigit() or key == "data"
                else f"{hint}_shape"
                if made[0].callee == "torch.zeros" and key == "size"
                else key
            )
            arguments[key] = self.unified(inner, name, made[0].defaults.get(key))
        return Construction(made[0].callee, arguments, made[0].defaults)

    def parameter(self, column: Column, hint: str, default: Argument | None) -> Text:
        for name, known in self.columns.items():
            if all(x is None or x == y for x, y in zip(column, known)):
                return Text(name)
        hint = f"{self._child}_{hint}" if hint in self.columns and self._child not in (hint, "") else hint
        name = identifier(hint, {*self.taken, *self.columns})
        self.columns[name] = column
        if None in column or isinstance(default, Text) and default in column:
            self.defaults[name] = default if isinstance(default, Text) else _NONE
        return Text(name)

    def construction(self, name: str, position: int) -> Construction:
        arguments = {key: self.columns[key][position] or self.defaults[key] for key in self.ordered}
        return Construction(name, arguments, self.defaults)

    def signature(self) -> str:
        parts = ["self"]
        for name in self.ordered:
            default = self.defaults.get(name)
            kinds = dict.fromkeys(type_of(x) for x in (*self.columns[name], default) if x is not None)
            parts.append(
                f"{name}: {' | '.join(kinds)}" + (f" = {construction_text(default)}" if default else "")
            )
        return ", ".join(parts)


def type_of(argument: Argument) -> str:
    if isinstance(argument, Construction):
        return "Tensor" if argument.callee in ("nn.Parameter", "nn.Buffer") else "nn.Module"
    kinds = {
        "int": r"-?\d+",
        "bool": "True|False",
        "None": "None",
        "float": r"[-+\d.e]+|-?torch\.(inf|nan)",
        "torch.dtype": r"torch\.\w+",
        "tuple": r"\(.*",
        "list": r"\[.*",
        "str": "['\"].*",
    }
    return next((kind for kind, form in kinds.items() if re.fullmatch(form, render(argument, str))), "object")

"""The text of the model's classes."""

import re

from .constructors import LISTS, Parameters, construction_text, type_of
from .expressions import Code, Expr, Text, identifier
from .grouping import OF_MODULES, attribute_names, groups_of, literals_of, references
from .outlining import IDENTITY, Node
from .printing import Printer, annotation
from .statements import Construction, Function
from .tidying import inlined

_MAIN_LAYERS = re.compile(r"nn\.(Conv|Linear|Embedding|LSTM|GRU|RNN).*")
_ITEM_CALL = re.compile(r"( *)(?:(\w+) =|return) (self[\w.]+)\[(\d+)\]\((\w+)((?:, \w+)*)\)")


def _with_loops(lines: list[str], lengths: dict[str, int]) -> list[str]:
    """A line for each item of a list, in which only the position changes, becomes a `for`."""
    done, at = [], 0
    while at < len(lines):
        if (found := _ITEM_CALL.fullmatch(lines[at])) and found[4] == "0" and found[2] == found[5]:
            indent, x, items, _, _, rest = found.groups()
            calls = [f"{items}[{i}]({x}{rest})" for i in range(lengths.get(items, 0))]
            *early, last = lines[at : at + len(calls)] or [""]
            ends = [f"{indent}{start} {call}" for call in calls[-1:] for start in (f"{x} =", "return")]
            if early and early == [f"{indent}{x} = {call}" for call in calls[:-1]] and last in ends:
                done += [f"{indent}for layer in {items}:", f"{indent}    {x} = layer({x}{rest})"]
                done += [f"{indent}return {x}"] * (last == ends[1])
                at += len(calls)
                continue
        done.append(lines[at])
        at += 1
    return done


def _class_hint(group: list[Node]) -> str:
    if group[0].kind or not group[0].path:
        return "Model" if group[0].kind in ("", "Sequential") and not group[0].path else group[0].kind
    words = [next((key for key in node.path[::-1] if not key.isdigit()), "") for node in group]
    stems = [re.findall("[A-Za-z]+", word) for word in words]
    common = [word for word in stems[0] if all(word in other for other in stems)] or stems[0] or ["block"]
    if group[0].path[-1].isdigit():  # An item of `layers` is a Layer, and one of `stage` is a StageBlock.
        is_item = common[-1].endswith(("s", "block", "layer"))
        common = [*common[:-1], common[-1].removesuffix("s")] if is_item else [*common, "block"]
    return "".join(word[:1].upper() + word[1:] for word in common)


class ClassWriter:
    """`texts` holds the classes, each after those that it uses. The model's is last."""

    def __init__(self, root: Node, taken: set[str]) -> None:
        self.taken = taken
        self.texts: list[str] = []
        self.made: dict[Node, Construction] = {}
        self.name = self._new_name([root])
        waiting = groups_of([node for node in root.walk() if not (node.made or node.is_list)])
        while waiting:
            ready = [[node for node in group if self._is_ready(node)] for group in waiting]
            whole = next((i for i, group in enumerate(waiting) if ready[i] == group), None)
            if whole is None:  # A class would hold itself, so its innermost modules get another.
                i = next(i for i, nodes in enumerate(ready) if nodes)
                waiting += groups_of(ready[i]) + groups_of(
                    [node for node in waiting.pop(i) if node not in ready[i]]
                )
            else:
                self._write(waiting.pop(whole))
        if root.is_sequential:
            items = construction_text(self._construction(root)).removeprefix("nn.Sequential")
            head = f"class {self.name}(nn.Sequential):\n    def __init__(self) -> None:\n"
            self.texts.append(f"{head}        super().__init__{items}\n")

    def _new_name(self, group: list[Node]) -> str:
        hint = _class_hint(group)
        if hint in self.taken and not group[0].kind:  # The `conv` of the `encoder`.
            parent = Node(group[0].path[: -1 - group[0].path[-1].isdigit()])
            hint = _class_hint([parent]) + hint if parent.path else hint
        self.taken.add(name := identifier(hint[:1].upper() + hint[1:], self.taken, "Block"))
        return name

    def _is_ready(self, node: Node) -> bool:
        return all(
            x.made or x in self.made or x.is_list and self._is_ready(x) for x in node.children.values()
        )

    def _construction(self, node: Node | None) -> Construction:
        if node is None:
            return IDENTITY
        if node.made or not node.is_list:
            return node.made or self.made[node]
        keys = map(str, range(max(map(int, node.children)) + 1))
        return Construction(
            LISTS[not node.is_sequential], {k: self._construction(node.children.get(k)) for k in keys}
        )

    def _write(self, group: list[Node]) -> None:
        first, parameters = group[0], Parameters(self.taken)
        name, attributes = self._new_name(group) if first.path else self.name, attribute_names(first)
        columns = {
            key: [self._construction(node.children.get(key)) for node in group] for key in first.children
        }
        # The children that all have come first, so that the others can use their parameters.
        ordered = sorted(columns, key=lambda key: IDENTITY in columns[key])
        unified = {key: parameters.of_child([*columns[key]], attributes[key]) for key in ordered}
        fields = {attributes[key]: construction_text(unified[key]) for key in columns}
        forwards = self._with_fields(group, parameters, fields)
        lines = [f"self.{key} = {text}" for key, text in fields.items()]
        methods = [(f"__init__({parameters.signature()}) -> None", ["super().__init__()", *lines])] * bool(
            lines
        )
        methods += [self._forward(first, forwards)] if forwards else []
        body = "\n".join(
            f"    def {head}:\n" + "".join(f"        {line}\n" for line in rest) for head, rest in methods
        )
        self.texts.append(f"class {name}(nn.Module):\n{body}")
        self.made |= {node: parameters.construction(name, i) for i, node in enumerate(group)}

    def _with_fields(
        self, group: list[Node], parameters: Parameters, fields: dict[str, str]
    ) -> list[Function]:
        """The first's functions, in which each literal that differs between the modules is an attribute."""
        columns, stored = zip(*map(literals_of, group)), {}

        def filled(part: Code, keyword: str = "") -> Code:
            if isinstance(part, Expr):
                keywords = [re.search(r"(?:(\w+)=)?$", text) for text in part.template.split("{}")]
                return Expr(
                    part.template, tuple(filled(x, k and k[1] or "") for x, k in zip(part.operands, keywords))
                )
            if not isinstance(part, Text) or len(set(column := next(columns))) == 1:
                return part
            hint = keyword or {"int": "size", "float": "scale", "tuple": "sizes"}.get(type_of(part), "option")
            name = parameters.parameter([*column], hint, None).text
            if name not in stored:
                stored[name] = identifier(name, {*OF_MODULES, *fields})
                fields[stored[name]] = name
            return Expr(f"self.{stored[name]}")

        return [Function(f.parameters, f.body.rewritten(filled)) for f in group[0].forwards]

    def _forward(self, node: Node, forwards: list[Function]) -> tuple[str, list[str]]:
        names: list[str] = []
        for i, value in enumerate(forwards[0].parameters):
            is_main = (
                bool(node.path) and value.dtype and not value.is_named and (i == 0 or value.hint == "out")
            )
            names.append(identifier("x" if is_main else value.hint, {*self.taken, *names, "layer"}))
        texts = references(node)
        nodes = {member: node.find(member.path) for member in texts}
        main = {
            x
            for x, found in nodes.items()
            if found and (not found.made or _MAIN_LAYERS.match(found.made.callee))
        }
        lists = {texts[x].rpartition("[")[0]: node.find(x.path[:-1]) for x in texts if texts[x].endswith("]")}
        lengths = {text: max(map(int, found.children)) + 1 for text, found in lists.items() if found}
        functions = (Function(f.parameters, inlined(f.body, texts, main)) for f in forwards)
        bodies = [
            _with_loops(Printer(f, names, texts, {*self.taken, "layer"}).lines(), lengths) for f in functions
        ]
        lines = [
            *(line for rest in bodies[1:] for line in ("if self.training:", *(f"    {x}" for x in rest))),
            *bodies[0],
        ]
        given = [f"{name}: {annotation(value)}" for name, value in zip(names, forwards[0].parameters)]
        kinds = [annotation(result) for result in forwards[0].body.results]
        many = "Tensor, ..." if len(kinds) > 3 and set(kinds) == {"Tensor"} else ", ".join(kinds)
        returned = "None" if not kinds else kinds[0] if len(kinds) == 1 else f"tuple[{many}]"
        return f"forward({', '.join(['self', *given])}) -> {returned}", lines

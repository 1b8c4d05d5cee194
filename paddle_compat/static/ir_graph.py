"""IrGraph: a copy of a program, seen as op nodes and variable nodes, which the quantization passes edit."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._core.checks import check_type
from .._core.dtype import VarType
from .._formats.program_reader import link_sub_blocks
from .._graph.block import Block
from .._graph.desc import OpDesc, ProgramDesc, VarDesc
from .._graph.operator import Operator
from .._graph.program import Program
from .._graph.variable import Variable


class Graph:
    """Paddle's `core.Graph`: one block of the copy. A sub-graph is another block of the same copy."""

    def __init__(self, program_desc: ProgramDesc) -> None:
        check_type(program_desc, "program_desc", ProgramDesc)
        self.block: Block = program_desc._target.clone().global_block()
        #: Ops that `create_op_node` appended, and that have yet to move ahead of their readers.
        self.unplaced: list[Operator] = []
        self._sub_graphs = {0: self}

    def sub_graph_size(self) -> int:
        return self.block.program.num_blocks

    def get_sub_graph(self, i: int) -> "Graph":
        if i not in self._sub_graphs:
            view = self._sub_graphs[i] = object.__new__(Graph)
            view.block, view.unplaced, view._sub_graphs = self.block.program.block(i), [], self._sub_graphs
        return self._sub_graphs[i]

    def settle(self) -> None:
        """Move each appended op ahead of the first op that reads its results."""
        writers = {name: op for op in self.unplaced for name in op.output_arg_names}
        waiting = set(self.unplaced)

        def bring_writers(reader: Operator) -> None:
            for name in reader.input_arg_names:
                if (op := writers.get(name)) in waiting and op is not None:
                    waiting.remove(op)
                    self.block.erase(op)
                    self.block.place(op, reader)
                    bring_writers(op)

        for op in list(self.block.ops) if waiting else ():
            if op in waiting or op not in self.unplaced:
                waiting.discard(op)
                bring_writers(op)
        self.unplaced = []

    def to_program(self) -> Program:
        for graph in self._sub_graphs.values():
            graph.settle()
        program = self.block.program.clone()
        link_sub_blocks(program)
        return program

    def clone(self) -> "Graph":
        return Graph(self.to_program().desc).get_sub_graph(self.block.idx)


class IrNode:
    """A variable has one node, however often it is written. Links follow from the names in the ops' slots."""

    def __init__(self, node: Any) -> None:
        self.node = node

    def __eq__(self, other: object) -> bool:
        return isinstance(other, IrNode) and other.node is self.node

    def __hash__(self) -> int:
        return id(self.node)

    def id(self) -> int:
        return id(self.node)

    def name(self) -> str:
        return str(self.node.type if self.is_op() else self.node.name)

    def is_op(self) -> bool:
        return isinstance(self.node, Operator)

    def is_var(self) -> bool:
        return not self.is_op()

    def is_ctrl_var(self) -> bool:
        return False


class IrVarNode(IrNode):
    node: Variable

    def var(self) -> VarDesc:
        return VarDesc(self.node)

    def persistable(self) -> bool:
        return self.node.persistable

    def type(self) -> VarType:
        return self.node.type

    def dtype(self) -> VarType:
        return self.node.dtype

    def shape(self) -> list[int]:
        return list(self.node.shape)

    def set_shape(self, shape: Sequence[int]) -> None:
        self.var().set_shape(shape)

    @property
    def inputs(self) -> list["IrOpNode"]:
        return [IrOpNode(op) for op in self.node.block.ops if self.node.name in op.output_arg_names]

    @property
    def outputs(self) -> list["IrOpNode"]:
        return [IrOpNode(op) for op in self.node.block.ops if self.node.name in op.input_arg_names]


class IrOpNode(IrNode):
    node: Operator

    def op(self) -> OpDesc:
        return OpDesc(self.node)

    def input(self, name: str) -> list[str]:
        return self.node.input(name)

    def output(self, name: str) -> list[str]:
        return self.node.output(name)

    def input_arg_names(self) -> list[str]:
        return self.node.input_arg_names

    def output_arg_names(self) -> list[str]:
        return self.node.output_arg_names

    def rename_input(self, old_input_name: str, new_input_name: str) -> None:
        self.node._rename_input(old_input_name, new_input_name)

    def rename_output(self, old_output_name: str, new_output_name: str) -> None:
        self.node._rename_output(old_output_name, new_output_name)

    def set_type(self, new_type: str) -> None:
        self.op().set_type(new_type)

    def set_attr(self, name: str, val: Any) -> None:
        self.node._set_attr(name, val)

    @property
    def inputs(self) -> list[IrVarNode]:
        return _variable_nodes(self.node.block, self.node.input_arg_names)

    @property
    def outputs(self) -> list[IrVarNode]:
        return _variable_nodes(self.node.block, self.node.output_arg_names)


def _variable_nodes(block: Block, names: Iterable[str]) -> list[IrVarNode]:
    return [IrVarNode(block._var_recursive(name)) for name in dict.fromkeys(names)]


class IrGraph:
    def __init__(self, graph: Graph, for_test: bool = False) -> None:
        check_type(graph, "graph", Graph)
        self.graph, self._for_test = graph, for_test
        #: For the result of a user's preprocessing, the variable that it was made from.
        self.out_node_mapping_table: dict[str, str] = {}

    def clone(self) -> "IrGraph":
        return IrGraph(self.graph.clone(), self._for_test)

    def is_test(self) -> bool:
        return self._for_test

    def get_sub_graph(self, i: int, for_test: bool = False) -> "IrGraph":
        return IrGraph(self.graph.get_sub_graph(i), for_test)

    def all_sub_graphs(self, for_test: bool = False) -> list["IrGraph"]:
        return [self.get_sub_graph(i, for_test) for i in range(self.graph.sub_graph_size())]

    def topology_sort(self) -> list[IrOpNode]:
        self.graph.settle()
        return list(map(IrOpNode, self.graph.block.ops))

    def all_op_nodes(self) -> set[IrOpNode]:
        return set(map(IrOpNode, self.graph.block.ops))

    def all_var_nodes(self) -> set[IrVarNode]:
        block = self.graph.block
        used = (name for op in block.ops for name in op.input_arg_names + op.output_arg_names)
        return set(_variable_nodes(block, [*used, *block.vars]))

    def all_persistable_nodes(self) -> set[IrVarNode]:
        return {node for node in self.all_var_nodes() if node.persistable()}

    def all_nodes(self) -> set[IrNode]:
        return {*self.all_op_nodes(), *self.all_var_nodes()}

    def create_var_node(
        self, name: str, var_type: VarType, shape: Sequence[int], var_dtype: Any
    ) -> IrVarNode:
        return IrVarNode(self.graph.block.create_var(name=name, type=var_type, shape=shape, dtype=var_dtype))

    def create_persistable_node(
        self, name: str, var_type: VarType, shape: Sequence[int], var_dtype: Any
    ) -> IrVarNode:
        node = self.create_var_node(name, var_type, shape, var_dtype)
        node.node.persistable = True
        return node

    def create_var_node_from_desc(self, var_desc: VarDesc) -> IrVarNode:
        found = self.graph.block._find_var_recursive(var_desc.name())
        return IrVarNode(var_desc._target._copy_to(self.graph.block) if found is None else found)

    def create_op_node(
        self, op_type: str, attrs: Mapping[str, Any], inputs: Mapping[str, Any], outputs: Mapping[str, Any]
    ) -> IrOpNode:
        def names(slots: Mapping[str, Any]) -> dict[str, list[str]]:
            return {
                k: [node.name() for node in (v if isinstance(v, list) else [v])] for k, v in slots.items()
            }

        block = self.graph.block
        self.graph.unplaced.append(block.place(block.make_op(op_type, names(inputs), names(outputs), attrs)))
        return IrOpNode(self.graph.unplaced[-1])

    def create_op_node_from_desc(self, op_desc: OpDesc) -> IrOpNode:
        node = self.create_op_node(op_desc.type(), {}, {}, {})
        node.op().copy_from(op_desc)
        return node

    def link_to(self, node_in: IrNode, node_out: IrNode) -> None:
        """The op's slots are the links, so this only checks that they name the variable."""
        op, var = (node_in, node_out) if node_in.is_op() else (node_out, node_in)
        if var.name() not in (op.node.output_arg_names if node_in.is_op() else op.node.input_arg_names):
            raise ValueError(
                f"No slot of the op {op.name()!r} names {var.name()!r}, so they can't be linked."
            )

    def update_input_link(self, old_input_node: IrNode, new_input_node: IrNode, op_node: IrOpNode) -> None:
        op_node.rename_input(old_input_node.name(), new_input_node.name())

    def update_output_link(self, old_output_node: IrNode, new_output_node: IrNode, op_node: IrOpNode) -> None:
        op_node.rename_output(old_output_node.name(), new_output_node.name())

    def safe_remove_nodes(self, remove_nodes: IrNode | Iterable[IrNode]) -> None:
        for node in [remove_nodes] if isinstance(remove_nodes, IrNode) else set(remove_nodes):
            if node.is_op():
                node.node.block.erase(node.node)
                self.graph.unplaced = [op for op in self.graph.unplaced if op is not node.node]
            else:
                node.node.block._remove_var(node.name())

    def resolve_hazard(self) -> None:
        self.graph.settle()

    def to_program(self) -> Program:
        return self.graph.to_program()

    def draw(self, save_path: str, name: str, marked_nodes: Any = None, remove_ctr_var: bool = True) -> None:
        """Write `name.dot`, for Graphviz."""
        marked = {marked_nodes} if isinstance(marked_nodes, IrNode) else set(marked_nodes or ())
        lines = []
        for node in self.all_nodes():
            style = f"shape={'box' if node.is_op() else 'oval'} color={'red' if node in marked else 'black'}"
            lines.append(f"n{node.id()} [label={json.dumps(node.name(), ensure_ascii=False)} {style}]")
        for op in self.topology_sort():
            lines += [f"n{var.id()} -> n{op.id()}" for var in op.inputs]
            lines += [f"n{op.id()} -> n{var.id()}" for var in op.outputs]
        os.makedirs(save_path, exist_ok=True)
        with open(os.path.join(save_path, f"{name}.dot"), "w", encoding="utf-8") as file:
            file.write("\n".join(["digraph {", *lines, "}\n"]))

    def _find_node_by_name(self, nodes: Iterable[IrNode], node_name: str) -> IrNode:
        for node in nodes:
            if node.name() == node_name:
                return node
        raise AssertionError(f"None of the nodes is named {node_name!r}.")

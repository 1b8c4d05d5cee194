"""Paddle's syntax trees, which are Python's own here."""

import ast as _ast
from ast import *  # noqa: F403


def gast_to_ast(node: _ast.AST) -> _ast.AST:
    return node


ast_to_gast = gast_to_ast

"""The symbols of comparison nodes."""

import ast


def cmpop_node_to_str(node: ast.cmpop) -> str:
    return ast.unparse(ast.Compare(ast.Name(""), [node], [ast.Name("")])).strip()

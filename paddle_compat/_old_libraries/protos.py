"""Loads `_pb2` files from a protoc older than 3.19, which today's protobuf refuses.

Such a file spells out every descriptor, but also holds them all as one serialized string, and today's files are
built from that string alone. Switching protobuf to pure Python would do too, but slows every message many times.
"""

import ast
from importlib.machinery import SourceFileLoader
from types import ModuleType

_OLD_CALL = "_descriptor.FileDescriptor"
_END = b"# @@protoc_insertion_point(module_scope)"


def is_old_proto(source: bytes) -> bool:
    return f"{_OLD_CALL}(".encode() in source and b"serialized_pb=" in source


def _serialized_file(statement: ast.stmt) -> ast.expr | None:
    call = statement.value if isinstance(statement, ast.Assign) else None
    if isinstance(call, ast.Call) and ast.unparse(call.func) == _OLD_CALL:
        return next((word.value for word in call.keywords if word.arg == "serialized_pb"), None)
    return None


def _imports_machinery(statement: ast.stmt) -> bool:
    """Some of what these files import from protobuf is gone."""
    if not isinstance(statement, ast.ImportFrom) or statement.module != "google.protobuf":
        return False
    return not any(alias.name.endswith("_pb2") for alias in statement.names)


class ProtoLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        source = self.get_data(self.path)
        statements = ast.parse(source, self.path).body if is_old_proto(source) else []
        found = [
            (i, bytes_) for i, statement in enumerate(statements) if (bytes_ := _serialized_file(statement))
        ]
        if not found:
            return super().exec_module(module)
        from google.protobuf import descriptor_pool
        from google.protobuf.internal import builder

        (start, serialized), names = found[0], vars(module)
        before = [
            s for s in statements[:start] if not _imports_machinery(s) and "_sym_db" not in ast.unparse(s)
        ]
        self._run(before, module)
        file = eval(compile(ast.Expression(serialized), self.path, "eval"), names)
        names["DESCRIPTOR"] = descriptor = descriptor_pool.Default().AddSerializedFile(file)
        builder.BuildMessageAndEnumDescriptors(descriptor, names)
        builder.BuildTopDescriptorsAndMessages(descriptor, module.__name__, names)
        last_generated_line = source.partition(_END)[0].count(b"\n") + 1
        self._run([s for s in statements if s.lineno > last_generated_line], module)

    def _run(self, statements: list[ast.stmt], module: ModuleType) -> None:
        exec(compile(ast.Module(statements, []), self.path, "exec"), vars(module))

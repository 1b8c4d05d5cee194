"""Protobuf messages from a table, in place of a generated file."""

from collections.abc import Mapping
from typing import Any


def describe(package: str, messages: Mapping[str, str], enums: Mapping[str, str] | None = None) -> Any:
    """A file's descriptor, in a pool of its own. A dotted name is nested in an earlier message.

    A field is `name:type=number`, with `*` after the type if it repeats, and then perhaps `=default`. An enum's
    names count from 0, and `-` passes over a number.
    """
    from google.protobuf import descriptor_pb2, descriptor_pool

    kinds, enums = descriptor_pb2.FieldDescriptorProto, enums or {}
    file = descriptor_pb2.FileDescriptorProto(name=f"{package}.proto", package=package, syntax="proto2")
    made: dict[str, Any] = {"": file}
    for path, fields in messages.items():
        outer, _, name = path.rpartition(".")
        made[path] = (made[outer].nested_type if outer else file.message_type).add(name=name)
        for word in fields.split():
            name, kind, number, *default = word.replace("=", ":").split(":")
            label = kinds.LABEL_REPEATED if kind.endswith("*") else kinds.LABEL_OPTIONAL
            field, kind = made[path].field.add(name=name, number=int(number), label=label), kind.rstrip("*")
            if kind in messages or kind in enums:
                field.type = kinds.TYPE_ENUM if kind in enums else kinds.TYPE_MESSAGE
                field.type_name = f".{package}.{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
            if default:
                field.default_value = default[0]
    for path, members in enums.items():
        outer, _, name = path.rpartition(".")
        enum = made[outer].enum_type.add(name=name)
        for number_, member in enumerate(members.split()):
            if member != "-":
                enum.value.add(name=member, number=number_)
    return descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString())

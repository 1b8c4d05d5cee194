"""Gives programs the methods that read and write their bytes. The formats load at first use."""

from .._graph.desc import ProgramDesc
from .._graph.program import Program


def _parsed(binary_str: bytes) -> Program:
    from .program_reader import parse_program

    return parse_program(binary_str)


def _serialized(self: ProgramDesc, legacy_format: bool = False) -> bytes:
    from .program_writer import serialize

    return serialize(self._target)


def _release(self: ProgramDesc) -> int:
    """The release that `serialize_to_string` writes for."""
    from .program_writer import release_number

    return release_number()


def attach_formats() -> None:
    Program.parse_from_string = staticmethod(_parsed)
    ProgramDesc.serialize_to_string, ProgramDesc._version = _serialized, _release

"""Exported models: finding their files, reading them, and cutting one out of a program."""

import os
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._core.collector import collector_paused
from .._core.dtype import FLOAT, TO_TORCH, VarType
from .._core.state import state
from .._graph.dataflow import entry_type
from .._graph.program import Program
from .._graph.tensor_attrs import slots_for
from .._graph.variable import Variable
from .._ops import load_all
from .derivatives import derivative_ops, drop_own_gradients
from .ends import append_fetch_ops, feed_names, fetch_names, prepend_feed_ops
from .files import FormatError, Location, reading, together, writing
from .parameters import Values, file_of, persistables, read_combined, read_separate, write_combined
from .pir.reader import parse_pir
from .pir.writer import Unwritable, serialize_pir
from .program_reader import parse_program, refusal
from .program_writer import serialize

PROGRAM_SUFFIXES = (".pdmodel", ".json")
PARAMS_SUFFIX = ".pdiparams"
#: An editor may have added a byte-order mark or spaces, or saved the file as UTF-16.
_JSON = re.compile(rb'(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*\{[\s\0]*("|$)')
#: A model may not name files of its own choosing, or Python objects.
_FORBIDDEN = frozenset(
    {"save", "save_combine", "load", "load_combine", "read_file", "call_python", "torch_call", "py_func"}
)


@dataclass
class Model:
    program: Program
    values: Values

    @property
    def feeds(self) -> list[str]:
        return feed_names(self.program)

    @property
    def fetches(self) -> list[str]:
        return fetch_names(self.program)


def locate(
    path: Location, model_filename: str | None = None, params_filename: str | None = None
) -> tuple[str, str]:
    """The program's file, and the parameters' file or folder. `path` is a prefix, a folder or either file."""
    path = os.fspath(path)
    if os.path.isdir(path) and (model_filename or not _with_suffix(path)):
        program = _in_folder(path, model_filename)
    elif os.path.isfile(path) and not path.endswith((PARAMS_SUFFIX, ".pdparams")) and not _with_suffix(path):
        program = path
    elif not (program := _with_suffix(path.removesuffix(PARAMS_SUFFIX))):
        if os.path.isfile(path.removesuffix(".pdparams") + ".pdparams"):
            raise ValueError(
                f"{path} is a checkpoint, with weights and no program. Read it with paddle.load."
            )
        raise ValueError(
            f"There is no model at {path}: no such folder, and no {path}.pdmodel or {path}.json."
        )
    folder = os.path.dirname(program) or "."
    if params_filename:
        return program, os.path.join(folder, params_filename)
    stem = os.path.splitext(program)[0]
    usual = [stem + PARAMS_SUFFIX, *(os.path.join(folder, name) for name in ("__params__", "params"))]
    combined = next(filter(os.path.isfile, usual), None)
    if program.endswith(PROGRAM_SUFFIXES):
        return program, combined or usual[0]
    return program, folder if combined is None or _has_separate_files(program, folder) else combined


def _has_separate_files(program_file: str, folder: str) -> bool:
    """Paddle reads those unless it is given a file's name, so a combined file beside them may be older."""
    if len(os.listdir(folder)) < 3:
        return False
    variables = persistables(read_program(program_file))
    return all(os.path.isfile(file_of(folder, var.name)) for var in variables)


def _with_suffix(prefix: str) -> str:
    return next(filter(os.path.isfile, (prefix + suffix for suffix in PROGRAM_SUFFIXES)), "")


def _in_folder(folder: str, filename: str | None) -> str:
    if filename:
        path = os.path.join(folder, os.path.basename(filename))
        if found := path if os.path.isfile(path) else _with_suffix(path):
            return found
        raise ValueError(f"{path} doesn't exist.")
    for name in ("__model__", "model"):
        if os.path.isfile(os.path.join(folder, name)):
            return os.path.join(folder, name)
    files = sorted(Path(folder).iterdir())
    stems = {f.stem for f in files if f.suffix == ".pdmodel"}
    stems |= {f.stem for f in files if f.suffix == ".json" and f.with_suffix(PARAMS_SUFFIX).exists()}
    if len(stems) != 1:
        found_text = f"several models ({', '.join(sorted(stems))}). Name one" if stems else "no model"
        raise ValueError(f"The folder {folder} holds {found_text}.")
    return _with_suffix(os.path.join(folder, stems.pop()))


@collector_paused()
def read_program(location: Location) -> Program:
    """A ProgramDesc or PIR program that we can run."""
    with reading(location) as source:
        if source.peek(4) == bytes(4):
            raise source.error(
                "holds parameters, not a program. The model and parameter paths may be swapped"
            )
        if source.peek(1) == b"\x80":
            raise source.error("is a checkpoint, with weights and no program. Read it with paddle.load")
        data = source.read(source.remaining)
    program = (parse_pir if _JSON.match(data) else parse_program)(data, source.name)
    check_runnable(program, source.name)
    drop_unread_outputs(program)
    return program


def read_model(program_file: Location, params: Location) -> Model:
    """`params` is a file, a buffer, or a folder with a file for each variable."""
    program = read_program(program_file)
    return Model(program, read_values(persistables(program), params))


def read_values(variables: Sequence[Variable], params: Location) -> Values:
    if isinstance(params, str | os.PathLike):
        if os.path.isdir(params):
            return read_separate(params, variables)
        if variables and not os.path.exists(params):
            raise ValueError(
                f"The model has {len(variables)} parameters, but {os.fspath(params)} doesn't exist."
            )
    return read_combined(params, variables)


def check_runnable(program: Program, name: str) -> None:
    """Refuse a model with every op that we lack listed at once."""
    lacking = []
    for op in program._all_ops():
        # Paddle's own ops for higher derivatives have other slots than ours, which name their forward op.
        is_foreign = op.type.endswith("_grad_grad") and op.forward_id is None
        entry = None if is_foreign else load_all().get(entry_type(op))
        if op.type in _FORBIDDEN:
            raise FormatError(
                f"{name} has the op {op.type!r}, which reaches outside the model, so it is refused."
            )
        if op.type in ("feed", "fetch"):
            names = op.output("Out") if op.type == "feed" else op.input("X")
            if not (isinstance(op.attrs.get("col"), int) and names and names[0] in op.block.vars):
                raise FormatError(f"{name} is damaged: a {op.type} op has no variable or position.")
        elif entry is None:
            lacking.append(op.type)
        elif entry.type == op.type:
            slots = {s.name for s in entry.inputs} | {
                s.name for a in entry.attrs for s in slots_for(entry, a)
            }
            extra = [f"input {slot}" for slot in op.inputs.keys() - slots - {*entry.ignores}]
            # Paddle's optimised models fold an activation or a sum into an op through such attributes.
            fused = (
                a
                for a, value in op.attrs.items()
                if a.startswith("fuse") and value and type(value) is not float
            )
            extra += [attr for attr in fused if attr not in entry.attrs and attr not in entry.ignores]
            lacking += [f"{op.type} with {what}" for what in extra]
    if lacking:
        raise refusal(name, lacking)


def drop_unread_outputs(program: Program) -> None:
    """Files name outputs that only training uses, such as dropout's mask, and some cost time to compute."""
    ops = program._all_ops()
    read = {name for op in ops for name in op.input_arg_names}
    for op in ops:
        if entry := load_all().get(op.type):
            needed = {slot.name for slot in entry.outputs if not slot.optional or slot.overwrites}
            for slot in op.outputs.keys() - needed - {slot.name for slot in entry.outputs[:1]}:
                if read.isdisjoint(op.outputs[slot]):
                    del op.outputs[slot]
    for var in program._unused_vars():
        if not var.persistable:
            var.block._remove_var(var.name)
    program._edited()


def in_mode(program: Program, training: bool) -> Program:
    """A copy of a loaded program, to run under autograd."""
    program = program.clone()
    program._set_is_test(not training)
    for (
        var
    ) in program.list_vars():  # Only `detach` is kept: other flags are those of the run that exported it.
        var._stop_gradient &= var.op is not None and var.op.type in ("assign", "share_data")
    return program


def for_inference(
    program: Program, feeds: Sequence[str], fetches: Sequence[str], prune: bool = True
) -> Program:
    """A copy that computes only `fetches` from `feeds`, in test mode, between feed and fetch ops."""
    derivatives = derivative_ops(program, feeds, fetches)
    program = program._copy(
        lambda op: op.type not in ("feed", "fetch") and (op in derivatives or not op._is_backward_op())
    )
    drop_own_gradients(program)
    block = program.global_block()
    if missing := [name for name in feeds if name not in block.vars]:
        raise ValueError(f"The program has no variable {missing[0]!r} to feed.")
    for op in [op for op in block.ops if op.type == "read" or op.type.endswith("_reader")]:
        block.erase(op)
    if prune:
        program = program._prune_with_input(list(feeds), list(fetches))
        block = program.global_block()
    program._before_run = []
    for op in program._all_ops():
        op.attrs["op_device"] = ""
        if "is_test" in op.attrs:
            op.attrs["is_test"] = True
    results = [_result(block.var(name), i) for i, name in enumerate(fetches)]
    prepend_feed_ops(program, feeds)
    append_fetch_ops(program, results)
    return program


def _result(var: Variable, position: int) -> str:
    """As in Paddle, each result gets a name of its own, so that it may also be an input or be fetched twice."""
    name, block = f"save_infer_model/scale_{position}.tmp_0", var.block
    if var.name == name or var.type is not VarType.LOD_TENSOR:
        return var.name
    while name in block.vars:
        name += "_"
    fields = {"shape": var._shape, "dtype": var.dtype, "lod_level": var.lod_level}
    out = Variable(block, name=name, stop_gradient=var.stop_gradient, **fields)  # type: ignore[arg-type]
    block.place(
        block.make_op("scale" if TO_TORCH[var.dtype] in FLOAT else "assign", {"X": var}, {"Out": out})
    )
    return name


def write_program(location: Location, program: Program) -> None:
    """A file whose name ends in `.json` gets Paddle 3's format."""
    is_pir = isinstance(location, str | os.PathLike) and os.fspath(location).endswith(".json")
    data = serialize_pir(program) if is_pir else serialize(program, strict=True)
    with writing(location) as file:
        file.write(data)


def write_model(prefix: str, program: Program, values: Values) -> None:
    write_models({prefix: Model(program, values)})


def write_models(by_prefix: Mapping[str, Model]) -> str:
    """The functions of one model, all in one format. Returns its suffix."""
    suffix, contents = _serialized([model.program for model in by_prefix.values()])
    for (prefix, model), content in zip(by_prefix.items(), contents):
        with together(replacing=_exported_files(prefix)):
            with writing(prefix + suffix) as file:
                file.write(content)
            if model.values:
                write_combined(prefix + PARAMS_SUFFIX, model.values)
    return suffix


def _serialized(programs: Sequence[Program]) -> tuple[str, list[bytes]]:
    """The files' suffix and contents. Paddle 3's predictor still runs a ProgramDesc, which can hold more."""
    why = None
    if state.level.export_owns_json and state.level.exports_pir:
        try:
            return ".json", list(map(serialize_pir, programs))
        except Unwritable as error:
            why = str(error)
    contents = [serialize(program, strict=True) for program in programs]
    if why:
        warnings.warn(f"{why} So the model is saved as a .pdmodel.", stacklevel=5)
    return ".pdmodel", contents


def _exported_files(prefix: str) -> list[str]:
    """What an earlier export may have left. Before Paddle 3, a `.json` of that name may be the user's own."""
    suffixes = [".pdmodel", PARAMS_SUFFIX, f"{PARAMS_SUFFIX}.info"]
    if os.path.isfile(prefix + ".json"):
        with open(prefix + ".json", "rb") as file:
            if state.level.export_owns_json or b'"base_code"' in file.read(256).replace(b"\0", b""):
                suffixes.append(".json")
    return [prefix + suffix for suffix in suffixes]

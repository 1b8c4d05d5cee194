import subprocess
import sys
import textwrap

import pytest
from google.protobuf import descriptor_pb2

from paddle_compat._old_libraries import calls

OLD_PROGRAM = """
    from collections import Iterable, Mapping
    import inspect, json, pickle, random, subprocess, sys, time
    assert "PIL" not in sys.modules and "yaml" not in sys.modules
    import numpy as np, PIL, yaml
    assert PIL.Image.new("L", (4, 4)).resize((2, 2), PIL.Image.ANTIALIAS).size == (2, 2)
    from PIL import ImageDraw, ImageFont
    font = ImageFont.load_default()
    assert ImageDraw.Draw(PIL.Image.new("L", (4, 4))).textsize("ab", font) == font.getsize("ab") > (4, 4)
    assert np.zeros(1, np.float).dtype == "float64" and np.int is int and np.NINF < 0 < np.Inf
    assert np.fromstring(b"ab", dtype="uint8").tolist() == [97, 98]
    assert np.fromstring("1 2", sep=" ").tolist() == [1, 2]
    assert np.reshape([1, 2], newshape=(2, 1)).shape == (2, 1)
    assert yaml.load("a: !!python/tuple [1, 2]") == {"a": (1, 2)}
    assert json.loads("[1]", encoding="utf8") == [1] and random.sample({3}, 1) == [3]
    assert inspect.getargspec(lambda a, **b: 0).keywords == "b" and time.clock() > 0
    assert pickle.loads(pickle.dumps(json.loads)) is json.loads
    import point_pb2
    point = point_pb2.Point.FromString(point_pb2.Point(x=3, side=point_pb2.RIGHT).SerializeToString())
    assert (point.x, point.side, point_pb2.ADDED_BY_HAND) == (3, 1, 7)
    child = "from collections import Sized; import sys, numpy; numpy.float; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", child], check=True)
    from paddle_compat._old_libraries import SPELLINGS
    import pkgutil
    for spelling in SPELLINGS:
        pkgutil.resolve_name(f"{spelling.module}:{spelling.name}")
"""
OLD_PROTO = """
    import sys
    _b=sys.version_info[0]<3 and (lambda x:x) or (lambda x:x.encode('latin1'))
    from google.protobuf import descriptor as _descriptor
    from google.protobuf import service as _service
    from google.protobuf import symbol_database as _symbol_database
    _sym_db = _symbol_database.Default()
    DESCRIPTOR = _descriptor.FileDescriptor(name='point.proto', package='', serialized_pb=_b({!a}))
    _POINT = _descriptor.Descriptor(name='Point', full_name='Point', file=DESCRIPTOR)
    # @@protoc_insertion_point(module_scope)
    ADDED_BY_HAND = 7
"""


def run(folder, level, source):
    (folder / "program.py").write_text(textwrap.dedent(source))
    command = [sys.executable, "-m", "paddle_compat", "run", "--api", level, folder / "program.py"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_an_old_program_and_its_children_find_the_libraries_of_their_time(tmp_path):
    file = descriptor_pb2.FileDescriptorProto(name="point.proto")
    side = file.enum_type.add(name="Side")
    side.value.add(name="LEFT", number=0)
    side.value.add(name="RIGHT", number=1)
    point = file.message_type.add(name="Point")
    point.field.add(name="x", number=1, type="TYPE_INT32")
    point.field.add(name="side", number=2, type="TYPE_ENUM", type_name=".Side")
    source = textwrap.dedent(OLD_PROTO).format(file.SerializeToString().decode("latin1"))
    (tmp_path / "point_pb2.py").write_text(source)
    run(tmp_path, "1.8", OLD_PROGRAM)


def test_a_new_program_gets_only_the_spellings_of_its_own_time(tmp_path):
    source = """
        import collections, numpy, PIL
        assert numpy.Inf > 0 and not hasattr(PIL.Image, "ANTIALIAS")
        assert not hasattr(numpy, "float") and not hasattr(collections, "Iterable")
    """
    run(tmp_path, "3.3", source)


@pytest.mark.parametrize(
    "tag", ["object/apply:os.getcwd []", "name:os.getcwd", "module:os", "object/new:list []"]
)
def test_the_default_yaml_loader_reaches_no_python_object(tag):
    import yaml

    with pytest.raises(yaml.constructor.ConstructorError):
        calls.load_yaml(yaml.load, f"!!python/{tag}")


def test_the_default_yaml_loader_knows_the_programs_own_tags(monkeypatch):
    import yaml

    monkeypatch.setitem(yaml.FullLoader.yaml_constructors, "!Twice", lambda _, node: node.value * 2)
    assert calls.load_yaml(yaml.load, "!Twice ab") == "abab"

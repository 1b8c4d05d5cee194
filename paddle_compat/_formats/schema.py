"""The protobuf messages of Paddle's files. Fields that we never use are left undescribed, and are skipped."""

from functools import cache
from typing import Any

from .messages import describe

#: An enum is an int32 on the wire.
_MESSAGES = {
    "Number": "version:int64=1",
    "Complex": "r:double=1 i:double=2",
    "Scalar": "type:int32=1 b:bool=2 i:int64=3 r:double=4 c:Complex=5",
    "Attr": """name:string=1 type:int32=2 i:int32=3 f:float=4 s:bytes=5 ints:int32*=6 floats:float*=7
        strings:bytes*=8 b:bool=10 bools:bool*=11 block_idx:int32=12 l:int64=13 blocks_idx:int32*=14
        longs:int64*=15 float64s:double*=16 var_name:string=17 vars_name:string*=18 float64:double=19
        scalar:Scalar=20 scalars:Scalar*=21""",
    "Slot": "name:string=1 variables:string*=2",
    "Op": "inputs:Slot*=1 outputs:Slot*=2 type:string=3 attrs:Attr*=4",
    "Dense": "dtype:int32=1 shape:int64*=2",
    "WithLoD": "dense:Dense=1 lod_level:int32=2",
    "Kind": "type:int32=1 rows:Dense=2 tensor:WithLoD=3 array:WithLoD=4",
    "Var": """name:string=1 kind:Kind=2 persistable:bool=3 need_check_feed:bool=4 is_parameter:bool=5
        stop_gradient:bool=6""",
    "Block": "idx:int32=1 parent_idx:int32=2 vars:Var*=3 ops:Op*=4",
    "OpVersion": "type:string=1 number:Number=2",
    "OpVersions": "pairs:OpVersion*=1",
    "Program": "blocks:Block*=1 release:Number=4 op_versions:OpVersions=5",
    "ShapeRange": """name:string=1 min_shape:int32*=2 max_shape:int32*=3 opt_shape:int32*=4 min_value:int32*=5
        max_value:int32*=6 opt_value:int32*=7""",
    "ShapeRanges": "shape_range_info:ShapeRange*=1",
}


def program_message() -> Any:
    """The class of a whole program's message."""
    return message_class("Program")


def message_class(name: str) -> Any:
    return _classes()[name]


@cache
def _classes() -> dict[str, Any]:
    """All are kept, since protobuf 4.22 crashes once a nested message's class has been collected."""
    from google.protobuf import message_factory

    described = describe("program", _MESSAGES).message_types_by_name
    return {name: message_factory.GetMessageClass(described[name]) for name in _MESSAGES}

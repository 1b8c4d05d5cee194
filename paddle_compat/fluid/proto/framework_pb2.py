"""The messages of a serialized program, under Paddle's names, for tools that read or edit one themselves."""

from google.protobuf.internal import builder as _builder

from ..._formats.messages import describe as _describe

_MESSAGES = {
    "Version": "version:int64=1",
    "Complex": "r:double=1 i:double=2",
    "Scalar": "type:Scalar.Type=1 b:bool=2 i:int64=3 r:double=4 c:Complex=5",
    "OpDesc": "inputs:OpDesc.Var*=1 outputs:OpDesc.Var*=2 type:string=3 attrs:OpDesc.Attr*=4 is_target:bool=5",
    "OpDesc.Attr": """name:string=1 type:AttrType=2 i:int32=3 f:float=4 s:string=5 ints:int32*=6 floats:float*=7
        strings:string*=8 b:bool=10 bools:bool*=11 block_idx:int32=12 l:int64=13 blocks_idx:int32*=14
        longs:int64*=15 float64s:double*=16 var_name:string=17 vars_name:string*=18 float64:double=19
        scalar:Scalar=20 scalars:Scalar*=21""",
    "OpDesc.Var": "parameter:string=1 arguments:string*=2",
    "OpProto": "type:string=1 inputs:OpProto.Var*=2 outputs:OpProto.Var*=3 attrs:OpProto.Attr*=4 comment:string=5",
    "OpProto.Var": """name:string=1 comment:string=2 duplicable:bool=3 intermediate:bool=4 dispensable:bool=5
        extra:bool=6 quant:bool=7""",
    "OpProto.Attr": """name:string=1 type:AttrType=2 comment:string=3 generated:bool=4 extra:bool=5 quant:bool=6
        support_tensor:bool=7""",
    "VarType": """type:VarType.Type=1 selected_rows:VarType.TensorDesc=2 lod_tensor:VarType.LoDTensorDesc=3
        tensor_array:VarType.LoDTensorArrayDesc=4 reader:VarType.ReaderDesc=5 tuple:VarType.Tuple=7
        string:VarType.TensorDesc=8 strings:VarType.TensorDesc=9 vocab:VarType.TensorDesc=10
        sparse_coo:VarType.TensorDesc=11 sparse_csr:VarType.TensorDesc=12""",
    "VarType.TensorDesc": "data_type:VarType.Type=1 dims:int64*=2",
    "VarType.LoDTensorDesc": "tensor:VarType.TensorDesc=1 lod_level:int32=2",
    "VarType.LoDTensorArrayDesc": "tensor:VarType.TensorDesc=1 lod_level:int32=2",
    "VarType.ReaderDesc": "lod_tensor:VarType.LoDTensorDesc*=1",
    "VarType.Tuple": "element_type:VarType.Type*=1",
    "VarDesc": """name:string=1 type:VarType=2 persistable:bool=3 need_check_feed:bool=4 is_parameter:bool=5
        stop_gradient:bool=6 attrs:VarDesc.Attr*=7""",
    "VarDesc.Attr": "name:string=1 type:AttrType=2 i:int32=3 s:string=4 ints:int32*=5",
    "BlockDesc": "idx:int32=1 parent_idx:int32=2 vars:VarDesc*=3 ops:OpDesc*=4 forward_block_idx:int32=5=-1",
    "OpVersion": "version:int32=1",
    "OpVersionMap": "pair:OpVersionMap.OpVersionPair*=1",
    "OpVersionMap.OpVersionPair": "op_name:string=1 op_version:OpVersion=2",
    "ProgramDesc": "blocks:BlockDesc*=1 version:Version=4 op_version_map:OpVersionMap=5",
}
_ENUMS = {
    "AttrType": """INT FLOAT STRING INTS FLOATS STRINGS BOOLEAN BOOLEANS BLOCK LONG BLOCKS LONGS FLOAT64S VAR VARS
        FLOAT64 SCALAR SCALARS""",
    "Scalar.Type": "- BOOLEAN LONG FLOAT64 COMPLEX128",
    "VarType.Type": """BOOL INT16 INT32 INT64 FP16 FP32 FP64 LOD_TENSOR SELECTED_ROWS FEED_MINIBATCH FETCH_LIST
        STEP_SCOPES LOD_RANK_TABLE LOD_TENSOR_ARRAY PLACE_LIST READER - RAW TUPLE SIZE_T UINT8 INT8 BF16 COMPLEX64
        COMPLEX128 STRING STRINGS VOCAB FEED_LIST PSTRING SPARSE_COO SPARSE_CSR""",
}

DESCRIPTOR = _describe("paddle.framework.proto", _MESSAGES, _ENUMS)
_builder.BuildTopDescriptorsAndMessages(DESCRIPTOR, __name__, globals())

import pytest

from paddle_compat.fluid.framework import OpProtoHolder


def test_an_op_is_described_by_its_slots_and_attributes():
    proto = OpProtoHolder.instance().get_op_proto("scale")
    assert [(slot.name, slot.dispensable) for slot in proto.inputs] == [("X", False), ("ScaleTensor", True)]
    assert [attr.name for attr in proto.attrs] == ["scale", "bias", "bias_after_scale"]


def test_an_unknown_op_is_an_error():
    with pytest.raises(ValueError, match="not registered"):
        OpProtoHolder.instance().get_op_proto("no_such_op")

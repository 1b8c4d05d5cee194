"""The file of `Config.collect_shape_range_info`: each variable's least, usual and greatest shape, as protobuf text."""

from collections.abc import Mapping
from typing import NamedTuple

from .files import Location, reading, writing
from .schema import message_class

Shape = tuple[int, ...]
#: Paddle lists every variable of a model, in about 200 bytes each.
_LARGEST_FILE = 16 << 20


class ShapeRange(NamedTuple):
    least: Shape
    usual: Shape
    most: Shape

    def holds(self, shape: Shape) -> bool:
        ranks = {len(self.least), len(self.most), len(shape)}
        return len(ranks) == 1 and all(a <= n <= b for a, n, b in zip(self.least, shape, self.most))

    def widened(self, shape: Shape) -> "ShapeRange":
        """The smallest range that holds this one and `shape`. A shape of another rank starts a new one."""
        if len(shape) != len(self.usual):
            return ShapeRange(shape, shape, shape)
        return ShapeRange(tuple(map(min, self.least, shape)), self.usual, tuple(map(max, self.most, shape)))


def write_ranges(location: Location, ranges: Mapping[str, ShapeRange]) -> None:
    from google.protobuf import text_format

    message = message_class("ShapeRanges")()
    for name, (least, usual, most) in ranges.items():
        message.shape_range_info.add(name=name, min_shape=least, max_shape=most, opt_shape=usual)
    with writing(location) as file:
        file.write(text_format.MessageToString(message).encode())


def read_ranges(location: Location) -> dict[str, ShapeRange]:
    from google.protobuf import text_format

    with reading(location) as source:
        if source.remaining > _LARGEST_FILE:
            raise source.error(f"is over {_LARGEST_FILE >> 20} MiB, too large for a file of shape ranges")
        data = source.read(source.remaining)
    try:
        text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
        message = text_format.Parse(text, message_class("ShapeRanges")())
    except (text_format.ParseError, ValueError) as error:
        raise source.error(f"is not a file of shape ranges: {str(error)[:200]}") from None
    return {
        row.name: ShapeRange(tuple(row.min_shape), tuple(row.opt_shape), tuple(row.max_shape))
        for row in message.shape_range_info
    }

"""The 1.x home of fleet."""

from ..._core.namespace import lazy_names as _lazy_names

__getattr__ = _lazy_names(
    __name__,
    {
        "io.slot_generators": """data_generator.DataGenerator data_generator.MultiSlotDataGenerator
            data_generator.MultiSlotStringDataGenerator""",
    },
)

"""DistributedStrategy: the switches and settings of a fleet job."""

import copy
from typing import Any

from ..._core.errors import at_user_line, nearest
from ...static.compiler import BuildStrategy, ExecutionStrategy

#: Switches that change what a job computes, or where. Each is off at first.
STRATEGIES = """a_sync adaptive_localsgd amp asp auto auto_search dgc elastic fp16_allreduce gradient_merge
    heter_ccl_mode lamb lars localsgd pipeline qat recompute semi_auto sharding sync_batch_norm
    tensor_parallel""".split()

_TUNING = {
    "conv_workspace_size_limit": 512,
    "cudnn_batchnorm_spatial_persistent": False,
    "cudnn_exhaustive_search": False,
    "find_unused_parameters": False,
    "fuse_all_reduce_ops": True,
    "fuse_grad_merge": False,
    "fuse_grad_size_in_MB": 32,
    "fuse_grad_size_in_num": 8,
    "_fuse_grad_size_in_TFLOPS": 50.0,
    "_calc_comm_same_stream": False,
    "hierarchical_allreduce_inter_nranks": 1,
    "last_comm_group_size_MB": 1.0,
    "nccl_comm_num": 1,
    "sync_nccl_allreduce": True,
    "use_hierarchical_allreduce": False,
    "without_graph_optimization": True,
}

_CONFIGS: dict[str, dict[str, Any]] = {
    "amp_configs": {
        "init_loss_scaling": 32768.0,
        "incr_every_n_steps": 1000,
        "decr_every_n_nan_or_inf": 2,
        "incr_ratio": 2.0,
        "decr_ratio": 0.8,
        "use_dynamic_loss_scaling": True,
        "custom_white_list": [],
        "custom_black_list": [],
        "custom_black_varnames": [],
        "use_pure_fp16": False,
        "use_fp16_guard": True,
    },
    "gradient_scale_configs": {"scale_strategy": "avg"},
    "pipeline_configs": {
        "micro_batch_size": 1,
        "accumulate_steps": 1,
        "schedule_mode": "1F1B",
        "p2p_cache_shape": True,
        "enable_partial_send_recv": True,
    },
    "qat_configs": {
        "channel_wise_abs_max": True,
        "weight_bits": 8,
        "activation_bits": 8,
        "not_quant_pattern": [],
        "algo": "",
    },
}


class UnknownOption(TypeError, AttributeError, ValueError):
    """Paddle raises TypeError for a misspelt field, where Python's convention is AttributeError."""


def _unknown(owner: str, name: str, known: Any) -> UnknownOption:
    return UnknownOption(at_user_line(f"{owner} has no option {name!r}.{nearest(name, known)}"))


def _checked(name: str, value: Any, default: Any) -> Any:
    """A value of the default's type. Lists may be given as tuples or sets, and floats as ints."""
    kind = type(default)
    allowed = {float: (int, float), list: (list, tuple, set)}.get(kind, kind)
    if not isinstance(value, allowed):
        raise TypeError(at_user_line(f"{name} must be {kind.__name__}, not {value!r}."))
    return kind(value) if kind in (float, list) else value


class DistributedStrategy:
    """Assigning a dict to a `*_configs` field changes the keys that it has, and leaves the others."""

    def __init__(self) -> None:
        vars(self).update(dict.fromkeys(STRATEGIES, False) | _TUNING | copy.deepcopy(_CONFIGS))
        vars(self).update(build_strategy=BuildStrategy(), execution_strategy=ExecutionStrategy())

    def __getattr__(self, name: str) -> Any:
        raise _unknown("DistributedStrategy", name, vars(self))

    def __setattr__(self, name: str, value: Any) -> None:
        value = _checked(name, value, getattr(self, name))
        if name in _CONFIGS:
            self._check_keys(name, value)
            value = vars(self)[name] | {k: _checked(k, v, _CONFIGS[name][k]) for k, v in value.items()}
        vars(self)[name] = value

    @staticmethod
    def _check_keys(name: str, config: dict[str, Any]) -> None:
        for key in config.keys() - _CONFIGS[name].keys():
            raise _unknown(name, key, _CONFIGS[name])

    def _switched_on(self) -> list[str]:
        """The strategies in use. Also checks the configs, which may have been changed in place."""
        for name in _CONFIGS:
            self._check_keys(name, vars(self)[name])
        return [name for name in STRATEGIES if getattr(self, name)]

    def __repr__(self) -> str:
        lines = [f"{name}: {vars(self).get(f'{name}_configs', True)}" for name in self._switched_on()]
        return "\n  ".join(
            ["DistributedStrategy", *lines, *(f"{name}: {vars(self)[name]}" for name in _TUNING)]
        )

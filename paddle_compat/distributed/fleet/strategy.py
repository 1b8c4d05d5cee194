"""DistributedStrategy: the switches and settings of a fleet job."""

import copy
import warnings
from pathlib import Path
from typing import Any

from ..._core.errors import at_user_line, nearest
from ...static.compiler import BuildStrategy, ExecutionStrategy
from . import prototxt

#: Switches that change what a job computes, or where. Each is off at first.
STRATEGIES = """a_sync adam_d2sum adaptive_localsgd amp asp auto auto_search dgc elastic fp16_allreduce gradient_merge
    heter_ccl_mode is_fl_ps_mode is_with_coordinator
    lamb lars localsgd pipeline qat recompute semi_auto sharding sync_batch_norm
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
    "split_data": True,
    "sync_nccl_allreduce": True,
    "use_hierarchical_allreduce": False,
    "without_graph_optimization": True,
}

_TENSOR_HINTS = "mp_async_allreduce mp_skip_c_identity mp_fused_linear_param_grad_add"
_PIPELINE_HINTS = """dp_comm_overlap sharding_comm_overlap enable_timer profiling release_gradients overlap_p2p_comm
    clear_every_step_cache use_batch_p2p_comm"""


class Options(dict[str, Any]):
    """A table of settings whose keys are also attributes, as those inside `hybrid_configs` are."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise _unknown("This config", name, self)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = _checked(name, value, getattr(self, name))

    def to_dict(self) -> dict[str, Any]:
        return dict(self)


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
        "use_optimizer_fp16": False,
        "use_pure_bf16": False,
    },
    "a_sync_configs": {
        "k_steps": -1,
        "max_merge_var_num": 1,
        "send_queue_size": 16,
        "independent_recv_thread": False,
        "min_send_grad_num_before_recv": 1,
        "thread_pool_size": 1,
        "send_wait_times": 1,
        "runtime_split_send_recv": False,
        "launch_barrier": True,
        "heter_worker_device_guard": "cpu",
        "lr_decay_steps": 10,
        "use_ps_gpu": 0,
    },
    "adaptive_localsgd_configs": {"init_k_steps": 1, "begin_step": 1},
    "dgc_configs": {"rampup_begin_step": 0, "rampup_step": 1, "sparsity": []},
    "gradient_merge_configs": {"k_steps": 1, "avg": True},
    "gradient_scale_configs": {"scale_strategy": "avg", "scale_gradient": False},
    "hybrid_configs": {
        "dp_degree": -1,
        "mp_degree": 1,
        "pp_degree": 1,
        "sharding_degree": 1,
        "sep_degree": 1,
        "order": ["dp", "pp", "sharding", "sep", "mp"],
        "mp_configs": Options(
            sync_param=True,
            sync_grad=False,
            sync_moment=False,
            sync_mode="broadcast",
            need_broadcast_data=True,
            **dict.fromkeys(_TENSOR_HINTS.split(), False),
        ),
        "pp_configs": Options(dict.fromkeys(f"delay_scale_loss {_PIPELINE_HINTS}".split(), False)),
        "sharding_configs": Options(
            tensor_fusion=False,
            accumulate_steps=1,
            comm_overlap=False,
            split_param=False,
            fuse_optimizer=True,
        ),
    },
    "lamb_configs": {"lamb_weight_decay": 0.01, "exclude_from_weight_decay": []},
    "lars_configs": {
        "lars_coeff": 0.001,
        "lars_weight_decay": 0.0005,
        "epsilon": 0.0,
        "exclude_from_weight_decay": [],
    },
    "localsgd_configs": {"k_steps": 1, "begin_step": 1},
    "recompute_configs": {
        "checkpoints": [],
        "enable_offload": False,
        "checkpoint_shape": [],
        "enable_tuning": False,
    },
    "sharding_configs": {
        "sharding_segment_strategy": "segment_broadcast_MB",
        "segment_broadcast_MB": 32.0,
        "segment_anchors": [],
        "sharding_degree": 8,
        "mp_degree": 1,
        "dp_degree": 1,
        "hybrid_dp": False,
        "gradient_merge_acc_step": 1,
        "optimize_offload": False,
        "pp_allreduce_in_optimize": False,
        "pp_degree": 1,
        "optimize_cast": False,
        "_dp_as_optimizer_sharding": False,
        "stage": 1,
        "enable_tuning": False,
    },
    "tensor_parallel_configs": {"tensor_parallel_degree": 1, "tensor_init_seed": -1},
    "trainer_desc_configs": {
        "dump_fields_path": "",
        "dump_fields": [],
        "dump_param": [],
        "stat_var_names": [],
        "trainer": "",
        "device_worker": "",
        "local_sparse": [],
        "remote_sparse": [],
    },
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


class BadOption(TypeError, ValueError):
    """Paddle raises either, depending on the field."""


#: A value of the wrong type is an error for these fields. For other plain ones, Paddle warns and keeps the old.
_STRICT = (
    "a_sync",
    "fp16_allreduce",
    "last_comm_group_size_MB",
    "build_strategy",
    "execution_strategy",
    *_CONFIGS,
)
_SERVER_TABLES = ("fleet_desc_configs", "fs_client_param", "sparse_table_configs")


def _checked(name: str, value: Any, default: Any) -> Any:
    """A value of the default's type. Lists may be given as tuples or sets, and floats as ints."""
    kind = type(default)
    if kind is list and value is None:
        return []
    allowed = {float: (int, float), list: (list, tuple, set)}.get(kind, kind)
    if not isinstance(value, allowed):
        raise BadOption(at_user_line(f"{name} must be {kind.__name__}, not {value!r}."))
    return kind(value) if kind in (float, list) else value


def _merged(config: dict[str, Any], changes: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    merged = dict(config)
    for key, value in changes.items():
        if isinstance(defaults[key], Options):
            for option, setting in _checked(key, value, {}).items():
                setattr(merged[key], option, setting)
        else:
            merged[key] = _checked(key, value, defaults[key])
    return merged


class DistributedStrategy:
    """Assigning a dict to a `*_configs` field changes the keys that it has, and leaves the others."""

    def __init__(self) -> None:
        vars(self).update(dict.fromkeys(STRATEGIES, False) | _TUNING | copy.deepcopy(_CONFIGS))
        vars(self).update(sync_param_name=["embedding", "layer_norm", ".b_"])
        vars(self).update(build_strategy=BuildStrategy(), execution_strategy=ExecutionStrategy())

    def __getattr__(self, name: str) -> Any:
        if name in _SERVER_TABLES:
            return {}
        raise _unknown("DistributedStrategy", name, vars(self))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _SERVER_TABLES:
            if value:
                message = f"{name} is not supported: in parameter-server mode, the workers hold the tables."
                raise NotImplementedError(at_user_line(message))
            return None
        try:
            value = _checked(name, value, getattr(self, name))
        except BadOption as error:
            if name in _STRICT:
                raise
            return warnings.warn(f"{name} is left as it was. {error}", stacklevel=2)
        if name == "last_comm_group_size_MB" and value <= 0:
            raise BadOption(at_user_line(f"{name} must be more than 0, not {value}."))
        if name in _CONFIGS:
            self._check_keys(name, value)
            value = _merged(vars(self)[name], value, _CONFIGS[name])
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

    def save_to_prototxt(self, output: str) -> None:
        """Write the switches and configs, and the options of the build and execution strategies that are set."""
        fields = {name.lstrip("_"): value for name, value in vars(self).items()}
        del fields["sync_param_name"]  # Paddle's file has no field for it.
        for name in ("build_strategy", "execution_strategy"):
            options = vars(fields[name]).items()
            fields[name] = {
                k: v for k, v in options if isinstance(v, int | str) and v != fields[name]._DEFAULTS[k]
            }
        Path(output).write_text("".join(f"{line}\n" for line in prototxt.lines_of(fields)), "utf-8")

    def load_from_prototxt(self, pb_file: str) -> None:
        for name, value in prototxt.parse(Path(pb_file).read_text("utf-8"), _CONFIGS).items():
            if name in ("build_strategy", "execution_strategy"):
                for option, setting in value.items():
                    setattr(getattr(self, name), option, setting)
            elif (name, value) != ("mode", "COLLECTIVE"):
                setattr(self, f"_{name}" if f"_{name}" in _TUNING else name, value)

    def __repr__(self) -> str:
        lines = [f"{name}: {vars(self).get(f'{name}_configs', True)}" for name in self._switched_on()]
        return "\n  ".join(
            ["DistributedStrategy", *lines, *(f"{name}: {vars(self)[name]}" for name in _TUNING)]
        )

"""Saving and loading persistable variables. These are the usual functions: a rank takes those that it holds."""

from .._formats.parameters import is_persistable
from ..static import inference_models, variable_io

__all__ = ["is_persistable", "load_inference_model_distributed", "load_persistables", "save_persistables"]

save_persistables, load_persistables = variable_io.save_persistables, variable_io.load_persistables
load_inference_model_distributed = inference_models.load_from_folder

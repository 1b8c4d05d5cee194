"""`fluid.contrib`. Its parts have moved, and `_core/legacy_paths.py` says where."""

from ..._core.namespace import lazy_names as _lazy_names

__getattr__ = _lazy_names(
    __name__,
    {
        "fluid.contrib.layers": "BasicGRUUnit BasicLSTMUnit basic_gru basic_lstm ctr_metric_bundle"
        " multiclass_nms2 partial_concat partial_sum shuffle_batch batch_fc rank_attention tree_conv"
        " match_matrix_tensor sequence_topk_avg_pooling var_conv_2d fused_embedding_seq_pool "
        "fused_elemwise_activation tdm_child tdm_sampler"
    },
)

"""Sums and softmaxes over ragged groups, where `groups[i]` names the group of row i."""

from torch import Tensor


def segment_sum(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """[rows, ...] to [count, ...]. An empty group sums to zero."""
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, groups, values)


def segment_softmax(scores: Tensor, groups: Tensor, count: int) -> Tensor:
    """[rows, heads] to fp32 weights that sum to one in each group."""
    scores = scores.float()
    peaks = scores.new_zeros(count, scores.shape[1]).scatter_reduce_(
        0, groups[:, None].expand_as(scores), scores.detach(), "amax", include_self=False
    )
    weights = (scores - peaks.index_select(0, groups)).exp()
    return weights / segment_sum(weights, groups, count).index_select(0, groups)

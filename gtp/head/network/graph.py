"""Equations 5 and 6: the sentence's graph over the clips, and convolutions on it."""

from torch import Tensor, nn

from gtpsearch.gtp.head.network.batch import masked_softmax

SHARPNESS = 150.0  # The paper's lambda.


def adjacency(h: Tensor, mask: Tensor) -> Tensor:
    """Equation 5: h (B, T, D), never negative, to G (B, T, T).

    Each row of F is divided by its sum, as in the authors' released model. The paper omits that,
    but without it the softmax saturates. With it, the graph flattens as T grows, which is one
    reason why long videos are read in windows.
    """
    affinity = (h @ h.transpose(1, 2)) * mask[:, None]
    affinity = affinity / affinity.sum(-1, keepdim=True).clamp(min=1e-6)
    return masked_softmax(SHARPNESS * affinity, mask[:, None])


class GraphConvolution(nn.Module):
    """Equation 6: X (B, T, D) to X (B, T, D)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Linear(width, width, bias=False)
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, graph: Tensor) -> Tensor:
        return self.norm(self.weight(graph @ x + x)).relu()

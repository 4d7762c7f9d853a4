"""Draw a training run: its loss, and how the graph of one example changes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from gtpsearch.gtp.files import replacing
from gtpsearch.gtp.head.torch_head import TorchHead
from gtpsearch.gtp.training.evaluation import excerpts_of
from gtpsearch.gtp.training.examples import Moment, Scene
from gtpsearch.gtp.training.sampler import Sampler
from gtpsearch.gtp.training.trainer import Step

_GRAPHS = 5
_CANDIDATES = 16
_LEGIBLE_CLIPS = 40


class TrainingPlot:
    def __init__(self, scenes: Sequence[Scene], moments: Sequence[Moment], steps: int) -> None:
        sampler, random = Sampler(scenes, moments), np.random.default_rng(0)
        drawn = [sampler.batch(1, random)[0] for _ in range(_CANDIDATES)]
        self._example = min(
            drawn, key=lambda m: (m.right.all(), abs(len(m.right) - _LEGIBLE_CLIPS))
        )
        self._shown = set(np.linspace(0, steps, _GRAPHS).round().tolist())
        self._losses: dict[float, float] = {}
        self._graphs: dict[float, NDArray[np.float32]] = {}

    def note(self, step: Step) -> None:
        self._losses[step.epochs] = step.loss
        if step.done in self._shown or not self._graphs:
            head = TorchHead(step.head.eval())
            (excerpts,) = excerpts_of(head, [self._example])
            self._graphs[step.epochs] = head.run(excerpts)[0].graph
            step.head.train()

    def write(self, path: Path) -> None:
        figure = Figure((11, 5.6), dpi=100, layout="constrained")
        top, bottom = figure.subfigures(2, squeeze=False)[:, 0]
        axes = top.subplots()
        axes.plot(list(self._losses), list(self._losses.values()), linewidth=1)
        axes.set(xlabel="Epoch", ylabel="Loss of each batch")
        axes.grid(alpha=0.3)

        bottom.suptitle(
            "One example's graph: the share that each clip (row) takes from every clip. "
            "Marks show the right clips."
        )
        right = np.flatnonzero(self._example.right)
        panels = bottom.subplots(1, max(1, len(self._graphs)), squeeze=False)[0]
        for axes, (epochs, graph) in zip(panels, self._graphs.items(), strict=False):
            bottom.colorbar(axes.imshow(graph, cmap="Blues"), shrink=0.6, format="%.3f")
            axes.scatter(right, np.full(len(right), -1.5), 12, "#d9480f", marker="s")
            axes.set(title=f"Epoch {epochs:.1f}", xticks=[], yticks=[], frame_on=False)
        with replacing(path) as partial:
            figure.savefig(partial, format=path.suffix[1:].lower())

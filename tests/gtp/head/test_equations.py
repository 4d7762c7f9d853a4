"""Each block of the network against the paper's equation, written out in plain loops."""

import itertools

import numpy as np
import pytest
import torch

from gtpsearch.gtp.head.network.encoders import BiGRU
from gtpsearch.gtp.head.network.graph import GraphConvolution, adjacency
from gtpsearch.gtp.head.network.interaction import Interaction
from gtpsearch.gtp.head.network.lookahead import best_totals
from gtpsearch.gtp.head.network.pointer import Pointer


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def arrays(module):
    return {name: value.double().numpy() for name, value in module.state_dict().items()}


def mask(length, padded):
    return (torch.arange(padded) < length)[None]


def softmax(x):
    e = np.exp(np.array(x) - max(x))
    return e / e.sum()


def gru_step(w, x, h, name):
    xr, xz, xn = np.split(w[name.format("weight_ih")] @ x + w[name.format("bias_ih")], 3)
    hr, hz, hn = np.split(w[name.format("weight_hh")] @ h + w[name.format("bias_hh")], 3)
    reset, update = 1 / (1 + np.exp(-xr - hr)), 1 / (1 + np.exp(-xz - hz))
    return (1 - update) * np.tanh(xn + reset * hn) + update * h


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-5)


def test_1_bigru_reads_both_ways_and_ignores_padding():
    module, x = BiGRU(3, 2), torch.randn(1, 6, 3)
    w = arrays(module)

    def states(rows, name):
        h = np.zeros(2)
        return [h := gru_step(w, row, h, name) for row in rows]

    rows = x[0, :4].numpy()
    expected = np.hstack(
        [states(rows, "forwards.{}_l0"), states(rows[::-1], "backwards.{}_l0")[::-1]]
    )
    assert_close(module(x, mask(4, 6))[0], np.vstack([expected, np.zeros((2, 4))]))


def test_2_3_4_attention_and_fusion():
    module = Interaction(4, 2)
    u, s, cues = torch.randn(1, 3, 4), torch.randn(1, 5, 4), torch.randn(1, 3, 2)
    w, words = arrays(module), s[0, :4].numpy()
    for t, u_t in enumerate(u[0].numpy()):
        inner = [
            w["word_key.weight"] @ s_n + w["clip_key.weight"] @ u_t + w["clip_key.bias"]
            for s_n in words
        ]
        a = softmax([w["energy.weight"][0] @ np.tanh(x) for x in inner])
        assert_close(module.attention(u, s, mask(4, 5))[0, t], [*a, 0])
        c = sum(a_n * s_n for a_n, s_n in zip(a, words, strict=True))
        h = np.maximum(0, w["fusion.weight"] @ np.hstack([u_t, c, cues[0, t]]) + w["fusion.bias"])
        assert_close(module(u, s, mask(4, 5), cues)[0][0, t], h)


def test_5_graph():
    h = 1 + 0.1 * torch.rand(1, 5, 3)
    rows = h[0, :4].double().numpy()
    for i, h_i in enumerate(rows):
        f = np.array([h_i @ h_j for h_j in rows])
        assert_close(adjacency(h, mask(4, 5))[0, i], [*softmax(150 * f / f.sum()), 0])


def test_6_convolution():
    module, x, graph = GraphConvolution(4), torch.randn(1, 3, 4), torch.rand(1, 3, 3).softmax(-1)
    module.norm.weight.normal_()
    module.norm.bias.normal_()
    w = arrays(module)
    y = (graph[0].numpy() + np.eye(3)) @ x[0].numpy() @ w["weight.weight"].T
    y = (y - y.mean(1, keepdims=True)) / np.sqrt(y.var(1, keepdims=True) + 1e-5)
    assert_close(module(x, graph)[0], np.maximum(0, y * w["norm.weight"] + w["norm.bias"]))


@pytest.mark.parametrize("samples", [0, 6])
@pytest.mark.parametrize("seed", range(4))
def test_7_8_9_pointer_state_and_loss(seed, samples):
    torch.manual_seed(seed)
    module, g, start = Pointer(4), torch.randn(1, 9, 4), torch.randn(1, 4)
    module.energy.weight.normal_()
    lookahead = torch.randn(1, 5, 10, 10) - 0.5 * torch.arange(10)
    picks = module(g, start, mask(8, 9), lookahead, samples)
    w, rows, stop = arrays(module), np.vstack([g[0].numpy(), np.zeros(4)]), 9
    for places, loss in zip(picks.places[0].tolist(), picks.loss()[0], strict=True):
        p, last, expected_loss = start[0].numpy(), None, 0
        for step, place in enumerate(places):
            open_places = list(range(8)) if last is None else [*range(last + 1, 8), stop]
            inner = rows @ w["clip_key.weight"].T + w["state_key.weight"] @ p + w["clip_key.bias"]
            energies = np.tanh(inner) @ w["energy.weight"][0]
            energies += lookahead[0, step, stop if last is None else last].numpy()
            e = softmax(energies[open_places])
            assert samples or place == open_places[e.argmax()]
            expected_loss -= np.log(e[open_places.index(place)])
            p, last = gru_step(w, e @ rows[open_places], p, "cell.{}"), place
        assert_close(loss, expected_loss)


@pytest.mark.parametrize("seed", range(5))
def test_lookahead_equals_a_search_over_all_thumbnails(seed):
    torch.manual_seed(seed)
    gains, costs = torch.randn(9) + 1, torch.rand(9, 9)
    pickable = torch.arange(9) != 3
    totals = best_totals(gains[None, None], costs[None], pickable[None])[0]

    def worth(clips):
        return sum(gains[t] for t in clips) - sum(costs[a, b] for a, b in itertools.pairwise(clips))

    clips = [t for t in range(9) if t != 3]
    thumbnails = [c for size in range(1, 6) for c in itertools.combinations(clips, size)]
    for first in clips:
        assert_close(totals[0, 9, first], max(worth(c) for c in thumbnails if c[0] == first))

"""The summary metric, its oracle, the queries, and `eval summary`."""

import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gtpsearch.gtp import InputError
from gtpsearch.gtp.summary.concepts import scenario_of
from gtpsearch.gtp.summary.evaluation import SHARES, responses
from gtpsearch.gtp.summary.metric import Scores, oracle, scores
from gtpsearch.gtp.summary.queries import draw_queries
from gtpsearch.gtp.summary.tagged import read_tagged
from tests.helpers import json_lines, run

TAGS = "Dog,Beach\nDog\n\nCar,Road\nCar\nBeach,Sun\n"


@pytest.fixture
def folder(tmp_path):
    (video := tmp_path / "tagged/trip").mkdir(parents=True)
    (video / "trip.txt").write_text(TAGS)
    (video / "Dictionary.txt").write_text("'Dog'\n'Boat'\n'Snow'")
    for name, shots in {"user1": "1\n4\n", "user2": "2\n4\n", "user3": "1\n5\n"}.items():
        (video / f"Dog_Car_{name}.txt").write_text(shots)
    return video


def test_the_matching_is_the_heaviest_not_the_greedy_one():
    tags = np.array([[1, 1, 0], [1, 0, 0], [1, 1, 1], [0, 1, 1], [0, 0, 0]], bool)
    # Greedily, 0 would take 2 (2/3) and leave 3 nothing. Best is 0 with 1, and 3 with 2.
    total = 1 / 2 + 2 / 3
    found = scores(tags, [0, 3, 4], [2, 1])
    assert found == Scores(*map(pytest.approx, (total / 3, total / 2, 2 * total / 5)))


@given(st.integers(0, 10_000))
def test_the_oracle_equals_a_plain_greedy_search(seed):
    random = np.random.default_rng(seed)
    tags = random.random((14, 12)) < 0.4
    users = [random.choice(14, size, False).tolist() for size in (3, 5, 7)]
    found = oracle(tags, users)

    def worth(shots):
        return sum(scores(tags, shots, user).f1 for user in users)

    chosen = list(set(users[0]).intersection(*users))
    while True:
        gains = {s: worth([*chosen, s]) - worth(chosen) for s in range(14) if s not in chosen}
        if max(gains.values()) <= 1e-9:
            break
        chosen.append(next(s for s in found if gains.get(s, -1) > max(gains.values()) - 1e-9))
    assert sorted(chosen) == found


def test_each_query_is_of_its_scenario():
    random = np.random.default_rng(0)
    tags = random.random((300, 60)) < np.repeat([0.3, 0.03, 0], 20)
    drawn = draw_queries(tags, 5, random)
    assert [len(set(pairs)) for pairs in drawn.values()] == [15, 15, 15, 1]
    for scenario, pairs in drawn.items():
        assert {scenario_of((tags & (tags.sum(0) >= 5))[:, pair].T) for pair in pairs} == {scenario}
    used = set(itertools.chain(*drawn["together"], *drawn["apart"]))
    assert not used & {present for present, _ in drawn["some"]}


def test_recall_falls_in_line_with_the_shots_removed(folder):
    (folder / "trip.txt").write_text("".join(f"a{n % 7},b{n % 5}\n" for n in range(200)))
    for path in folder.glob("*user*"):
        path.write_text("\n".join(map(str, range(1, 21))))
    curves = responses(read_tagged(folder), np.random.default_rng(0))
    assert curves["removed"][:, :2] == pytest.approx(np.c_[np.ones(10), 1 - SHARES])
    assert 0.1 < curves["replaced at random"][-1, 2] < 0.9


@pytest.mark.slow
def test_the_command(folder, tmp_path):
    clips = [{"start": 0, "end": 2}, {"start": 2, "end": 4}, {"start": 16, "end": 18}]
    (folder / "Dog_Car_system.json").write_text(json.dumps({"clips": clips}))
    arguments = ("eval", "summary", folder.parent, "--min-shots", 1)
    (found,) = json_lines(run(*arguments, "--json", "--out", tmp_path / "out").stdout)
    assert found["comparisons"]["user to user"]["f1"] == pytest.approx((0.75 + 0.75 + 0.5) / 3)
    assert found["comparisons"]["system to oracle"]["f1"] == 1
    assert found["shows_a_concept"]["system"] == 1
    assert json_lines((tmp_path / "out/oracles.jsonl").read_text())[0]["shots"] == [1, 4]
    queries = json_lines((tmp_path / "out/queries.jsonl").read_text())
    assert {"video": "trip", "scenario": "none", "query": "boat, snow"} in queries
    assert Image.open(tmp_path / "out/metric.png").width == 800
    assert "66.67" in run(*arguments).stdout


def test_files_as_people_save_them(folder):
    (clean,) = read_tagged(folder)
    for path in folder.iterdir():
        text = path.read_text().replace(",", " , ").upper()
        path.write_text(f"\ufeff{text}\n\n", newline="\r\n")
    (saved,) = read_tagged(folder)
    assert (saved.concepts, saved.queries) == (clean.concepts, clean.queries)
    assert np.array_equal(saved.tags, clean.tags)


@pytest.mark.parametrize("line", ["0", "7", "one"])
def test_a_bad_shot_is_named_by_its_line(folder, line):
    (folder / "user1.txt").write_text(f"1\n\n{line}")
    with pytest.raises(InputError, match=r"user1\.txt, line 3: .* from 1 to 6"):
        read_tagged(folder)

"""Spans and moments, on made-up features of known shots. A shot is (start, end, shows)."""

import itertools
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtpsearch.gtp import InputError
from gtpsearch.gtp.backbone.languages import as_english
from gtpsearch.gtp.runtimes.on_numpy import unit
from gtpsearch.indexer import index
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.query import Searcher
from tests.helpers import add_features, clock_video, made_up_sentence, srt, ticks, unit_rows

pytestmark = pytest.mark.usefixtures("made_up_backbone")

DOG = as_english(made_up_sentence(seed=zlib.crc32(b"a dog"))).vector
LOOK = unit_rows(1, 1)[0]
NAMES = (f"v{number}" for number in itertools.count())


def add(shots, seconds=None):
    """`shows` is a cosine to the sentence, or one for each of the shot's clips."""

    def feature(shot, cosine):
        other = unit_rows(1, 9 + shot)[0]
        return unit(cosine * DOG + (LOOK if np.any(shots[shot][2]) else other - other @ DOG * DOG))

    features, rows, own = unit_rows(int(np.ceil(shots[-1][1] / 2)), 5), [], []
    for shot, (start, end, shows) in enumerate(shots):
        clips = range(int(np.ceil((start - 1) / 2)), int(np.ceil((end - 1) / 2)))
        for clip, cosine in zip(clips, np.broadcast_to(shows, len(clips)), strict=True):
            features[clip] = feature(shot, cosine)
        if clips:
            rows.append((start, min(end, seconds or end), clips.start, len(clips)))
        else:
            rows.append((start, end, int((start + end) / 4), 0, (start + end) / 2, 50))
            own.append(feature(shot, shows))
    with open_writer(None) as writer:
        add_features(writer, name := next(NAMES), features, rows, own, seconds)
    return name


def found(shots, query="a dog", **options):
    name = add(shots)
    with Searcher() as searcher:
        return searcher.search(query, video=name, moments=True, **options)[0]


def times(ranges):
    return [(one.start, one.end) for one in ranges]


def edit(lengths, dogs):
    ends = (np.cumsum(lengths) / 10).tolist()
    shots = enumerate(itertools.pairwise([0, *ends]))
    return [(start, end, 0.15 * (place in dogs)) for place, (start, end) in shots]


@pytest.mark.slow
@given(
    lengths=st.lists(st.integers(5, 50), min_size=6, max_size=30),
    length=st.sampled_from([None, 0.5, 1.3, 4]),
    step=st.integers(2, 5),
)
def test_spans_lie_in_matching_shots_and_moments_are_all_of_those(lengths, length, step):
    shots = edit(lengths, range(1, len(lengths), step))
    dogs, result = [shot[:2] for shot in shots if shot[2]], found(shots, length=length)
    assert times(result.moments) == dogs
    for start, end in times(result.spans):
        assert end - start > 0.4999
        assert any(a <= start and end <= b for a, b in dogs)
    assert sum(end - start for start, end in times(result.spans)) <= (length or 10) + 1e-6
    played = {2 * clip for a, b in times(result.spans) for clip in range(int(a / 2), -int(-b // 2))}
    assert [clip.start for clip in result.clips] == sorted(played)
    assert len(result.clips) <= 5
    assert length or len(result.clips) >= min(2, len(dogs))
    assert any(a <= result.poster < b for a, b in dogs)


def test_a_short_shot_across_the_grid_is_retrieved_and_plays_whole():
    add(edit([80, 80], []))
    name = add(edit([55, 10, 95], [1]))
    with Searcher() as searcher:
        result = searcher.search("a dog")[0]
        assert (result.id, result.moments) == (name, None)
        assert (times(result.spans), result.poster) == ([(5.5, 6.5)], 6)
        assert times(result.clips) == [(4, 6), (6, 8)]
        other = add(edit([20, 40, 20], [1]))
        assert searcher.search(like=result)[0].id == other
        summary = searcher.summarize(name, "a dog", length=2)
    assert all(5.5 <= start < end <= 6.5 for start, end in times(summary.spans))
    assert [chapter.concepts for chapter in summary.chapters] == [("a dog",)]


def test_a_closing_shot_that_was_seen_only_in_a_short_last_clip_is_in_the_thumbnail():
    name = add([(0, 4, 0.17), (4, 7.2, 0), (7.2, 10, 0.18)], seconds=8.2)
    with Searcher() as searcher:
        (result,) = searcher.search("a dog", video=name)
    assert times(result.spans)[-1] == (7.2, 8.2)


def test_in_one_long_shot_only_the_clips_that_fit_count_and_the_best_is_the_poster():
    result = found([(0, 24, [0.03, 0.03, 0.03, 0.14, 0.18, *[0.03] * 4, 0.15, 0.03, 0.03])])
    assert (times(result.moments), result.poster) == ([(6, 10), (18, 20)], 9)
    assert {clip.start for clip in result.clips} <= {6, 8, 18}


def test_a_weaker_shot_of_the_subject_is_a_moment_but_stays_out_of_the_thumbnail():
    result = found([(0, 4, 0.2), (4, 8, 0), (8, 12, 0.085), (12, 16, 0), (16, 20, 0.02)])
    assert times(result.moments) == [(0, 4), (8, 12)]
    assert result.spans[-1].end <= 4


def test_one_doubtful_frame_does_not_keep_a_moment_from_its_cut():
    result = found([(0, 2.5, 0), (2.5, 8.4, [0.15, 0.15, 0.05]), (8.4, 12, 0)])
    assert times(result.moments) == [(2.5, 8.4)]
    assert result.spans[-1].end == 6


def test_a_dissolve_between_matches_is_in_the_moment_and_not_in_the_thumbnail():
    result = found([(0, 3.5, 0.15), (4.5, 8, 0.15), (8.6, 12, 0)])
    assert times(result.moments) == [(0, 8)]
    assert not any(start < 4 < end for start, end in times(result.spans))


@pytest.mark.slow
def test_moments_cover_a_video_of_ten_hours():
    shots = edit([41] * 9000, range(3, 9000, 90))
    assert times(found(shots).moments) == [shot[:2] for shot in shots if shot[2]]


def test_what_is_absent_has_a_thumbnail_and_no_moment():
    result = found([(0, 3, -0.1), (3, 8, -0.1)])
    assert result.spans
    assert result.moments == ()
    with Searcher() as searcher, pytest.raises(InputError, match="has no range to render"):
        searcher.render(result, from_source=True)


def test_what_is_unwanted_is_no_moment():
    shots = [(0, 4, -0.1), (4, 8, 0.15), (8, 12, -0.1)]
    assert len(found(shots, not_="a cat").moments) == 1
    assert found(shots, not_="a dog").moments == ()


def test_video_of_nothing_but_brief_shots_still_has_a_thumbnail():
    assert times(found(edit([4] * 5, [2])).spans) == [(0, 2)]


@pytest.mark.usefixtures("computed", "any_store")
def test_every_spoken_match_is_a_moment(tmp_path):
    cues = [(3 * n, 3 * n + 1.5, "The purple submarine" if n % 2 else "No") for n in range(16)]
    cues += [(49, 50, "There is a purple"), (50, 51, "submarine here")]
    path = clock_video(tmp_path / "a.mp4", [*ticks(24, 2), 55], rate=2)
    path.with_suffix(".srt").write_text(srt(*cues))
    index(path)
    with Searcher() as searcher:
        (result,) = searcher.search("purple submarine", moments=True)
    assert times(result.moments) == [*(cue[:2] for cue in cues[1:16:2]), (49, 51)]
    assert all(moment.score > 0.9 for moment in result.moments)

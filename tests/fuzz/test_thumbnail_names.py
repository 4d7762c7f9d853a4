"""A thumbnail's name is read back, and any other gives a message."""

from pathlib import Path

from hypothesis import example, given
from hypothesis import strategies as st

from gtpsearch.gtp import InputError
from gtpsearch.query import Clip
from gtpsearch.query.render.thumbnails import Thumbnail

VIDEO = "0123456789abcdef"
TIMES = st.integers(0, 10**9).map(lambda milliseconds: milliseconds / 1000)
PIECES = st.sampled_from([VIDEO, *"-_p./+ 0٣", "to", "..", "240", "9" * 400]) | st.text(max_size=2)


@given(
    st.lists(st.builds(Clip, TIMES, TIMES, st.just(1)), min_size=1, max_size=30),
    st.none() | st.integers(16, 2160),
)
def test_a_name_is_read_back(spans, height):
    thumbnail = Thumbnail(VIDEO, spans, height)
    assert Thumbnail.named(thumbnail.name) == thumbnail
    assert len(thumbnail.path(Path("cache"), ".mp4").name) < 255


@given(st.sampled_from(["", f"{VIDEO}-", f"{VIDEO}-0to9"]), st.lists(PIECES, max_size=8))
@example(f"{VIDEO}-0to", ["9" * 400])
@example("../a-0", [])
def test_any_name(start, pieces):
    try:
        thumbnail = Thumbnail.named(start + "".join(pieces))
    except InputError:
        return
    assert thumbnail.path(Path("cache"), ".mp4").parent == Path("cache")
    assert Thumbnail.named(thumbnail.name) == thumbnail

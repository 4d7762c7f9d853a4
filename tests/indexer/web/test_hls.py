"""HLS playlists that the user names, and where they may lead."""

import re

import av
import pytest

from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer import index
from gtpsearch.indexer.jobs.options import Options
from gtpsearch.indexer.sources.roots import Roots
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.watching import lookout
from gtpsearch.indexer.watching.handover import Handover, OutsideError
from gtpsearch.indexer.watching.watcher import Watcher, folders_to_watch
from gtpsearch.query.render.cuts import cut_from_source
from gtpsearch.query.result import Clip
from tests.helpers import clock_video, frames_of, held, ticks, time_shown, wait_for

pytestmark = pytest.mark.usefixtures("computed")

FMP4, ONE_FILE = {"hls_segment_type": "fmp4"}, {"hls_flags": "single_file"}


def write_hls(folder, seconds=6, shade=0, **options):
    """By FFmpeg's own muxer, in segments of 2 s."""
    video = clock_video(folder / "whole.mp4", ticks(seconds), shade=shade, options={"g": "10"})
    options = {"hls_time": "2", "hls_list_size": "0", **options}
    with av.open(video) as source, av.open(folder / "v.m3u8", "w", "hls", options) as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.dts is not None:
                packet.stream = stream
                target.mux(packet)
    video.unlink()
    return folder / "v.m3u8"


def playlist(*lines):
    return "\n".join(["#EXTM3U", *lines, "#EXT-X-ENDLIST"])


@pytest.mark.parametrize(
    ("options", "lacks"),
    [({}, ()), (FMP4, ()), (ONE_FILE, ()), (FMP4 | ONE_FILE, ()), (ONE_FILE, {"Range"})],
    ids=str,
)
def test_a_rendition_is_one_video(site, library, tmp_path, options, lacks):
    site.lacks, url = lacks, f"{site.url}/hls/v.m3u8"
    write_hls(library / "hls", **options)
    assert index(url).skipped == []
    with Store(None) as store:
        video = store.find_video(url)
        assert video.duration_seconds == pytest.approx(6, abs=0.11)
        cut_from_source(store, video.id, [Clip(4.5, 5, 1)], tmp_path / "cut.mp4")
    assert time_shown(frames_of(tmp_path / "cut.mp4")[0][1]) == pytest.approx(4.5, abs=0.2)
    site.asked.clear()
    assert (index().unchanged, site.downloads()) == (1, ["/hls/v.m3u8"])
    write_hls(library / "hls", shade=99, **options)
    assert index().indexed == 1


def test_ranges_with_gaps_between_them(site, library):
    file = write_hls(library / "hls", **ONE_FILE)
    spans = re.findall("#EXT-X-BYTERANGE.*", file.read_text())
    file.write_text(playlist(*(f"#EXTINF:2,\n{span}\nv.ts" for span in (spans[2], spans[0]))))
    site.lacks = {"Range"}
    index(f"{site.url}/hls/v.m3u8")
    assert held() == {"v.m3u8": 2}


def test_a_master_playlist_gives_its_best_rendition_up_to_1080p(site, library):
    write_hls(library / "hls")
    variants = {"9000,RESOLUTION=3840x2160": "4k", "500,RESOLUTION=1080x1920": "hls/v.m3u8"}
    variants |= {"100,RESOLUTION=640x360": "small", '600,CODECS="mp4a.40.2"': "sound"}
    lines = (f"#EXT-X-STREAM-INF:BANDWIDTH={about}\r\n{uri}" for about, uri in variants.items())
    (library / "play").write_text("\r\n".join(["\ufeff#EXTM3U", *lines]))
    index(f"{site.url}/play")
    assert held() == {"play": 3}


@pytest.mark.parametrize("signs_segments", [True, False])
def test_a_signed_playlist_is_unchanged_under_a_fresh_signature(site, library, signs_segments):
    text = write_hls(library / "hls").read_text()

    def rule(request):
        if "?" not in request.path:
            return 403, {}, b""
        fresh = text.replace(".ts", f".ts?odd={len(site.asked)}") if signs_segments else text
        return ".m3u8" in request.path and (200, {"ETag": len(site.asked)}, fresh.encode())

    site.rule = rule
    assert index(f"{site.url}/hls/v.m3u8?token=1").indexed == 1
    assert index(f"{site.url}/hls/v.m3u8?token=2").unchanged == 1


@pytest.mark.slow
def test_playlists_that_are_refused(site, other_site, library):
    first = "#EXTINF:2,\nhls/v0.ts"
    write_hls(library / "hls")
    (library / "script").write_text("ffconcat version 1.0\nfile a.mp4")
    far, local = f"{other_site.url}/hls/v0.ts", f"file://{library}/hls/v0.ts"
    site.rule = lambda request: request.path == "/away" and (302, {"Location": far}, b"")
    cases = [
        ("another origin", playlist(first, f"#EXTINF:2,\n{far}", first)),
        ("another origin", playlist("#EXTINF:2,\naway")),
        ("another origin", playlist(f'#EXT-X-MAP:URI="{far}"', first)),
        ("another origin", playlist(f"#EXT-X-STREAM-INF:BANDWIDTH=1\n{far}")),
        ("a local file", playlist(f"#EXTINF:2,\n{local}")),
        ("a local file", playlist(f"#EXTINF:2,\nconcat:{local}")),
        ("404", playlist(f"#EXTINF:2,\n{library}/hls/v0.ts")),
        ("list of other files", playlist("#EXTINF:2,\nhls/v.m3u8")),
        ("list of other files", playlist("#EXTINF:2,\nscript")),
        ("encrypted", playlist(f'#EXT-X-KEY:METHOD=AES-128,URI="{far}"', first)),
        ("live", f"#EXTM3U\n{first}"),
        ("several fMP4", playlist('#EXT-X-MAP:URI="a"', first, '#EXT-X-MAP:URI="b"', first)),
        ("no segments", playlist()),
        ("damaged", playlist("#EXTINF:long,\nhls/v0.ts")),
    ]
    for number, (_, text) in enumerate(cases):
        (library / f"{number}.m3u8").write_text(text)
    report = index([f"{site.url}/{number}.m3u8" for number in range(len(cases))])
    assert (len(report.skipped), other_site.asked) == (len(cases), [])
    for skipped in report.skipped:
        assert cases[int(skipped.path.stem)][0] in skipped.reason
    assert index(f"{site.url}/0.m3u8", allow_origin=other_site.url).indexed == 1


def test_a_playlist_in_a_folder_leads_nowhere(site, library, tmp_path):
    write_hls(library / "hls")
    (folder := tmp_path / "found").mkdir()
    for name in ("v.m3u8", "v.mp4"):
        (folder / name).write_text(playlist(f"#EXTINF:2,\n{site.url}/hls/v0.ts"))
    report = index(folder, allow_origin="*")
    assert (report.indexed, len(report.skipped), site.asked) == (0, 1, [])


@pytest.mark.slow
def test_what_is_handed_over_stays_under_the_servers_roots(site, library, monkeypatch):
    monkeypatch.setattr(lookout, "_TICK_MS", 40)
    write_hls(library / "hls")
    (library / "hls/out.m3u8").write_text(playlist("#EXTINF:2,\n../a.mp4"))
    site.rule = lambda request: request.path == "/hls/away" and (302, {"Location": "/a.mp4"}, b"")
    watcher, root = Watcher(None, Roots({}), Options("cpu")), f"{site.url}/hls"
    handover = Handover(None, folders_to_watch(None, [root]), watcher)
    for name in ("/../a.mp4", "/%2e%2e/a.mp4", "/..%2fa.mp4", "2/a.mp4"):
        with pytest.raises(OutsideError, match=r"a\.mp4 is not under"):
            handover.checked(f"{root}{name}?sig=secret")
    names = ("v.m3u8?sig=secret", "out.m3u8", "away", "token=1%2f..%2f..%2fa.mp4")
    good, *bad = (handover.checked(f"{root}/{name}") for name in names)
    with watcher.in_background():
        for path in (good, *bad):
            handover.take(path)
        wait_for(lambda: not watcher.is_busy, 30)
    assert handover.state(good).done == 1
    for path in bad:
        assert "leads outside" in handover.state(path).failed[0].reason
    assert not any("a.mp4" in path for _, path, _ in site.asked)
    with pytest.raises(InputError, match="cannot be watched"):
        Watcher(None, folders_to_watch(None, [root]), Options("cpu"))

import os
import shutil
from datetime import date, datetime

import numpy as np
import pytest

from gtpsearch.gtp import InputError
from gtpsearch.indexer import index
from gtpsearch.query import Filters, Searcher
from tests.encoding import encode, tagged
from tests.helpers import clock_video, ticks


@pytest.mark.slow
def test_each_filter(tmp_path, any_store, computed, made_up_backbone):
    wide = clock_video(tmp_path / "in/100%_a/wide.mp4", ticks(1), size=(1280, 536))
    clock_video(tmp_path / "in/100%_ab/tall.mp4", ticks(3), size=(488, 1080))
    noon = datetime(2021, 12, 31, 12).timestamp()
    os.utime(wide, (noon, noon))
    pictures = [np.zeros((48, 64, 3), np.uint8)] * 150
    dated = encode(
        tmp_path / "in/dated.mp4", pictures, before=tagged(creation_time="2019-07-04T12:00:00")
    )
    (copies := tmp_path / "in/z").mkdir()
    shutil.copy(dated, copies / "copy.mp4")
    index(tmp_path / "in")
    with Searcher() as searcher:

        def kept(**filters):
            results = searcher.search("a dog", all=True, filters=Filters(**filters))
            return " ".join(sorted(result.path.stem for result in results))

        assert kept() == "dated tall wide"
        assert (kept(folder=wide.parent), kept(folder=f"{copies}/")) == ("wide", "copy")
        assert kept(until="2019") == kept(since="2019-7", until=date(2019, 7, 5)) == "dated"
        assert (kept(since="2020", until="2021-12"), kept(until="2019-06")) == ("wide", "")
        assert (kept(min_duration=3), kept(max_duration="0:03")) == ("dated tall", "tall wide")
        assert (kept(min_resolution="720p"), kept(min_resolution="4K")) == ("wide", "")
        assert kept(min_resolution=480, max_resolution=480) == "tall"
        with pytest.raises(InputError, match="no file under"):
            kept(folder=tmp_path / "in/100")


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"since": "01/02/2024"}, "year first"),
        ({"until": "2019-02-30"}, "year first"),
        ({"min_duration": "-3"}, "such as 90s"),
        ({"max_resolution": "sharp"}, "such as 720p"),
        ({"since": "2020", "until": "2019"}, "ends before it starts"),
    ],
)
def test_bad_filters(filters, message):
    with pytest.raises(InputError, match=message):
        Filters(**filters)

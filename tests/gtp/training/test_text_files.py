import pytest

from gtpsearch.gtp import InputError
from gtpsearch.gtp.text import clean_sentence
from gtpsearch.gtp.training.labels.files import read_labels

LINE = '{"video": "a.mp4", "query": "Un Café", "start": 1, "end": 4.5}'


@pytest.fixture
def labels(tmp_path):
    (tmp_path / "a.mp4").touch()

    def read(content):
        path = tmp_path / "labels.jsonl"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_labels([tmp_path], 2)[path]

    return read


def test_sentences_are_cleaned():
    assert clean_sentence("  Un\u00a0CAFE\u0301\n") == "un café"


@pytest.mark.parametrize(
    ("text", "message"), [(" \t", "is empty"), ("a" * 2001, "limit is 2000"), ("\udcff", "UTF-8")]
)
def test_bad_sentences(text, message):
    with pytest.raises(InputError, match=message):
        clean_sentence(text)


@pytest.mark.parametrize("form", ["{}", "\ufeff{}\n", "\r\n{}\r\n \r\n", "{}\r"])
def test_files_as_people_save_them(labels, tmp_path, form):
    (label,) = labels(form.format(LINE))
    assert (label.video, label.query, label.interval) == (tmp_path / "a.mp4", "un café", (1, 4.5))


def test_utf_16(labels):
    assert labels(LINE.encode("utf-16")) == labels(LINE)


def test_keys_that_are_not_read_are_named(labels, caplog):
    labels(LINE)
    assert not caplog.messages
    labels('{"video": "a.mp4", "query": "a", "start_time": 1, "end_time": 2}\n' * 2)
    (warning,) = caplog.messages
    assert 'ignored "start_time", "end_time". The keys that are read are "video"' in warning


def test_captions_are_distinct_and_spread_over_the_list(labels):
    (label,) = labels('{"video": "a.mp4", "captions": ["a", "a", "b", "c", "d"]}')
    assert label.captions == ("a", "c")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a dog", "Not JSON"),
        ("[1]", "one JSON object"),
        (LINE.replace("query", "text"), '"query" is missing.*"text"'),
        (LINE.replace("}", ', "Split": "test"}'), '"Split" in lower case'),
        (LINE.replace("}", ', "thumbnails": {"a": [0]}}'), "Give either"),
        (LINE.replace('"Un Café"', "7"), '"query" must be text'),
        (LINE.replace("a.mp4", "b.mp4"), "no file .*b.mp4"),
        (LINE.replace("4.5", '"0:04"'), '"end" is "0:04"'),
        (LINE.replace("a.mp4", "a" * 300), "no file .*aaa"),
        (LINE.replace("4.5", "9" * 400), '"end" is 9{60}; it must be'),
        (LINE.replace("4.5", "NaN"), '"end" is NaN'),
        (LINE.replace("4.5", "1"), "must come after"),
        (LINE.replace(', "end": 4.5', ""), '"end" is null'),
        (LINE.replace("}", ', "split": "Val"}'), "one of train, val, test"),
        ('{"video": "a.mp4", "captions": "a dog"}', "list of sentences"),
    ],
)
def test_a_bad_line_is_named_by_its_number(labels, line, message):
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        labels(f"{LINE}\n\n{line}\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINE.encode("cp1252"), "not UTF-8"),
        (b"\n", "is empty"),
    ],
)
def test_unusable_files(labels, content, message):
    with pytest.raises(InputError, match=message):
        labels(content)

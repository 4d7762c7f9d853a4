"""`gtpsearch eval --words`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.text import clean_sentence, read_lines
from gtpsearch.integrations.cli.terminal import progress_bar, show, show_json, show_table
from gtpsearch.integrations.reports.display import counted, interval

if TYPE_CHECKING:
    from gtpsearch.gtp.training.labels.label import Label
    from gtpsearch.query.evaluation.words import WordScores

MAX_WORDS = 10_000


def score_words(
    file: Path,
    labels: Sequence["Label"],
    head: str,
    store: str | None,
    device: str,
    *,
    as_json: bool,
) -> None:
    words = list(dict.fromkeys(read_lines(file, clean_sentence, MAX_WORDS)))
    if not (captioned := [label for label in labels if label.captions]):
        raise InputError('--words needs labels with "captions", to tell which videos are right.')

    from gtpsearch.query.evaluation.labelled import load_captions
    from gtpsearch.query.evaluation.searches import evaluating
    from gtpsearch.query.evaluation.words import evaluate_words

    with progress_bar() as update:
        labelled = load_captions(captioned, store, update, device)
        with evaluating(labelled, head, device, update) as evaluator:
            scores = evaluate_words(evaluator, words, labelled.captions)
    if as_json:
        show_json({"labels": file, "part": "words", "sentences": len(words), **vars(scores)})
    else:
        show(f"{file}: {counted(len(words), 'word')}")
        _show(scores)


def _show(scores: "WordScores") -> None:
    show_table(
        ["Videos in a library", "Results", "Precision", "Recall", "No result if absent"],
        (
            [f"{size:,}", name, *(interval(e, ".2f") if e else "" for e in vars(row).values())]
            for size, rows in scores.lists.items()
            for name, row in rows.items()
        ),
    )
    show(f"Mean average precision: {interval(scores.mean_average_precision, '.3f')}")
    show("In brackets: 95% bootstrap intervals over words.")

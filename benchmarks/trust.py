"""What the adapter and "sure" do on material that nothing was fitted on.

    python -m benchmarks.trust DATA MATERIAL

Each picture of Flickr8k and YouCook2 stands for a video. Flickr's words are those of the bank and
of words.txt, and a photo is right if three of its five captions name one. The searches for nothing
are new ones, put to the 1,000 videos of MSR-VTT.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.captioned import read_scenes
from benchmarks.fitting.material import Captioned, cooking_steps, features_of, flickr_photos
from benchmarks.fitting.searches import (
    entries,
    mentions,
    nonsense,
    probes_of,
    reserved_words,
    stems,
    vectors_of,
)
from gtpsearch.gtp.backbone.bank import discounts
from gtpsearch.gtp.backbone.calibration import SURE_FIT, SURE_SCORE
from gtpsearch.gtp.backbone.fit import clip_fits
from gtpsearch.gtp.runtimes.on_numpy import Floats, Halves, sigmoid, widened
from gtpsearch.query.evaluation.words import LIBRARY_VIDEOS, average_precisions, list_scores

# Model-written, and not among the text that the adapter learned from.
NAMES = (
    "ruben achterberg", "mrs ellingham", "kofi darlington", "sven ostrowicz", "uncle herbert",
    "tamsin rourke", "li jianhong", "pilar echevarne", "dr wendell", "gustav pfannkuch",
    "amara nwosu", "colin prewitt", "hanne vestergaard", "mr okada", "jasper thorncroft",
    "farida benslimane", "niamh o'callery", "todd burkhalter", "svetlana drozd", "project nightjar",
)  # fmt: skip
SAID = (
    "we should have left an hour ago", "the invoice was paid twice", "does anybody have questions",
    "i never agreed to any of this", "our margins fell in the second quarter", "mind how you go",
    "it is not what it looks like", "please switch off your phones", "that will be all for today",
    "you can say that again", "the vote has been postponed", "who told you about it",
    "buried under the old lighthouse", "i will call you back", "let us begin with the basics",
    "nothing lasts for ever", "he owes me an apology", "sign up before friday",
    "this changes everything", "we are running out of time",
)  # fmt: skip


def scorings(texts: Sequence[str], features: Halves) -> dict[str, Floats]:
    vectors, rows = vectors_of(texts), widened(features)
    return {
        "cosine": vectors @ rows.T,
        "with the bank": vectors @ rows.T - discounts(rows),
        "with the adapter": clip_fits(probes_of(texts), features),
    }


def recall(name: str, pictures: Sequence[Captioned]) -> None:
    features = features_of([one.frames[0] for one in pictures])
    for method, scores in scorings([one.captions[0] for one in pictures], features).items():
        print(f"{name}, {method}: R@1 {(scores.argmax(1) == np.arange(len(scores))).mean():.1%}")
    own = scores.diagonal()
    print(f"{name}: {(own < 0).mean():.1%} dropped, {(own >= SURE_FIT).mean():.1%} sure")


def words(texts: Sequence[str], photos: Sequence[Captioned]) -> None:
    named = mentions(texts, photos)
    for method, scores in scorings(texts, features_of([one.frames[0] for one in photos])).items():
        precisions = average_precisions(scores, named)
        print(f"Flickr8k, {len(precisions)} words, {method}: mAP {np.mean(precisions):.3f}")
    sure = list_scores(sigmoid(scores), named, SURE_SCORE, LIBRARY_VIDEOS)
    print({name: round(estimate.mean, 2) for name, estimate in vars(sure).items()})


def nothing(name: str, texts: Sequence[str], videos: Sequence[Halves]) -> None:
    probes = probes_of(texts)
    fits = np.stack([p.passage_fits([p.best_passage(video) for video in videos]) for p in probes])
    sure = [text for text, row in zip(texts, fits, strict=True) if row.max() >= SURE_FIT]
    listed = np.median((fits >= 0).sum(1))
    print(f"{name}: {len(sure)} of {len(texts)} have a sure result {sure}; median listed {listed}")


def main(data: Path, material: Path) -> None:
    recall("Flickr8k", photos := flickr_photos(material))
    recall("YouCook2", cooking_steps(material))
    single = (text for text in [*entries("bank"), *reserved_words(data)] if " " not in text)
    words(list({frozenset(stems(text)): text for text in single}.values()), photos)
    videos, known = [scene.features for scene in read_scenes(data)], set(nonsense(500, seed=0))
    strings = [text for text in nonsense(130, seed=1) if text not in known]
    nothing("Nonsense", ["asdfgh qwerty", *strings], videos)
    nothing("Unknown names", NAMES, videos)
    nothing("Things said", SAID, videos)
    doubted = [word for word in reserved_words(data) if probes_of([word])[0].doubted]
    print(f"Of words.txt, these are taken for nonsense: {doubted}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

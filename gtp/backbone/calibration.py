"""The backbone's cosines as scores. Another backbone would need all of these found again.

A margin is a cosine to the adapted sentence, plus that sentence's offset, less the bank's discount.
A fit is a margin, or a cosine to an example picture, as a logit.
"""

import math

SURE_SCORE = 0.9
SURE_FIT = math.log(SURE_SCORE / (1 - SURE_SCORE))

OUTSHONE_BY = 2.0
"""A video whose fit is this far under the best one's is not sure."""
CONCEPT_SCALE = 0.4
"""In a summary, a step of this size in a clip's fit is one in the logit of its relevance."""
POOLING_TEMPERATURE = 0.05
"""How strongly a passage's best clips outweigh its others."""
RELEVANCE_SCALE = 0.04
"""A clip whose cosine is this far under its video's best is drawn a third as high."""
PICTURE_SHARE = 0.15
"""Beside a sentence, this much of an example picture moves the head's cosines about as far."""
SAME_SHOT_COSINE = 0.8
LOOK_SCALE = 0.3
"""For telling clips apart. Those of one shot have a cosine of about 0.9, and others about 0.55."""
LASTING_SCALE = 0.1
"""For telling whether the camera stays on one thing."""
WEAKER_FIT_DROP, WEAKER_FIT_SHARE = 1.0, 0.3
"""A view is left out if its logit is both this far under the best's, and under this share of it."""

SAME_SUBJECT_WEIGHTS = (-10.99, 1.95, -0.25, 12.53)
"""For the signs in query/shots/judge.py. benchmarks/fitting/shots.py gives them."""

# benchmarks/fitting/thresholds.py gives the rest.
CUTOFF_MARGIN = -0.0183
WORD_SCALE, SENTENCE_SCALE = 0.0207, 0.0236
"""A step of this size in the margin is one in the fit."""
FOUND_IN_A_MINUTE = 1.52
CHANCE_FIT_IN_AN_HOUR = 0.54
"""What an hour of footage loses against a minute."""
SHOWS_FIT = 1.61
"""From here on, a clip shows a concept."""
UNWANTED_FIT = 0.89
"""From here on, a passage counts as showing what `--not` names."""
CUTOFF_PICTURE_COSINE = 0.72
PICTURE_SCALE = 0.05

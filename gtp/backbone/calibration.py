"""The backbone's cosines as scores. Another backbone would need all of these found again.

A margin is a cosine to a sentence, less the bank's discount.
"""

# A step of this size in the margin, or in the cosine between pictures, is one in the logit.
SENTENCE_SCALE = 0.02
PICTURE_SCALE = 0.05
CONCEPT_SCALE = 0.01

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
WEAKER_FIT_DROP, WEAKER_FIT_SHARE = 0.6, 0.4
"""A view is left out if its logit is both this far under the best's, and under this share of it."""

SAME_SUBJECT_WEIGHTS = (-6.56, 1.7, -0.78, 10.95)
"""For the signs in query/shots/judge.py. benchmarks/calibrate_shots.py gives them."""

SURE_FIT = 1.3863
# benchmarks/calibrate.py gives the rest.
CUTOFF_MARGIN = 0.002
CUTOFF_PICTURE_COSINE = 0.71
UNWANTED_MARGIN = -0.001
"""From here on, a passage counts as showing what `--not` names."""
SHOWS_MARGIN = 0.021
"""From here on, a clip shows a concept."""
FOUND_IN_A_MINUTE = 0.034
FOUND_IN_AN_HOUR = 0.043
"""The margin that a video's best clip needs for a concept to count as found."""

"""Turn results into files: thumbnails, cuts, timelines, explanations and summaries."""

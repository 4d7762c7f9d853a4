"""Query-focused summaries of long videos, and their metric.

Sharghi, Laurel and Gong, "Query-Focused Video Summarization: Dataset, Evaluation, and a Memory
Network Based Approach", CVPR 2017. Nothing here is trained.
"""

"""Compare a real OpenSearch with FAISS: python -m benchmarks.back_ends DATA STORE

Both rank the videos of DATA/msrvtt, which are indexed into STORE, for the first 20 queries.
"""

import json
import sys
from pathlib import Path

from gtpsearch.indexer import index
from gtpsearch.query import Searcher
from scripts.opensearch import opensearch


def main(data: Path, store: Path) -> None:
    index(data / "msrvtt/videos", store=store)
    lines = (data / "msrvtt/queries.jsonl").read_text(encoding="utf-8").splitlines()
    texts = [json.loads(line)["query"] for line in lines[:20]]
    with opensearch() as url, Searcher(store) as faiss, Searcher(store, vectors=url) as server:
        same = sum(faiss.search(t, all=True) == server.search(t, all=True) for t in texts)
    print(f"The top ten, with scores and clips, are the same for {same} of {len(texts)} queries.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

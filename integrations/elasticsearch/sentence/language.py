"""The query language of both servers: for each type, where its words are and where it leads.

A decision is a list of steps, and whatever no step names never counts. A step's paths are dotted,
and pass through lists. `FIELD` is the key that names the searched field, `*` is a key whose name
says nothing, `a=b` keeps the objects whose `a` is `b`, and `.` is the value itself.
"""

from dataclasses import dataclass
from enum import IntEnum

from gtpsearch.integrations.elasticsearch.sentence.query_string import Syntax


class Role(IntEnum):
    """What a clause does for the search. One inside another has the higher of their roles."""

    SCORES = 0
    REQUIRES = 1  # It scores, but this is also where people write their filters.
    RERANKS = 2
    FILTERS = 3


@dataclass(frozen=True)
class Words:
    paths: str
    syntax: Syntax | None = None
    prose_only: bool = False


@dataclass(frozen=True)
class Into:
    """Leads on to the types of one section of `LANGUAGE`."""

    paths: str
    section: str = "query"
    role: Role = Role.SCORES
    base64: bool = False


@dataclass(frozen=True)
class Ranks:
    """It orders the hits even without words: by a `vector`, or by one among a script's `params`."""

    vector: bool = False
    params: str = ""


Step = Words | Into | Ranks

_VECTOR = Ranks(vector=True)
_BUILDER = Into("query_vector_builder", "builder")
_RETRIEVER = Into("retriever", "retriever")
_RESCORE = Into("rescore", "rescorer", Role.RERANKS)
# Whoever sets up a model names its parameters. These are the usual names.
_NAMES = "query query_text query_string keywords text"
_PARAMS = Words(" ".join(f"params.{name}" for name in _NAMES.split()))

_SECTIONS: dict[str, dict[str, list[Step]]] = {
    "search": {
        "query": [Into(".")],
        "knn": [_BUILDER, _VECTOR],
        "retriever": [Into(".", "retriever")],
        "sub_searches": [Into("query")],
        "rescore": [Into(".", "rescorer", Role.RERANKS)],
        "ext": [Into(".", "ext", Role.RERANKS)],
        "post_filter aggs aggregations highlight suggest sort collapse rank": [],
    },
    "query": {
        # Full text
        "match match_phrase match_phrase_prefix match_bool_prefix common": [
            Words("FIELD FIELD.query")
        ],
        "multi_match combined_fields": [Words("query")],
        "query_string": [Words("query", Syntax.LUCENE)],
        "simple_query_string": [Words("query", Syntax.SIMPLE)],
        "kql": [Words("query", Syntax.KQL)],
        "intervals": [Into("FIELD", "interval")],
        # Term level
        "fuzzy prefix": [Words("FIELD FIELD.value", prose_only=True)],
        "wildcard": [Words("FIELD FIELD.value FIELD.wildcard", Syntax.WILDCARD, prose_only=True)],
        "term terms terms_set bitmap_terms range regexp exists ids type": [],
        "match_all match_none": [],
        # Compound
        "bool": [
            Into("must", role=Role.REQUIRES),
            Into("should"),
            Into("filter", role=Role.FILTERS),
        ],
        "constant_score": [Into("filter", role=Role.FILTERS)],
        "boosting": [Into("positive")],
        "dis_max hybrid": [Into("queries")],
        "function_score": [
            Into("query", role=Role.REQUIRES),
            Ranks(params="script_score.script.params functions.script_score.script.params"),
        ],
        # Joining
        "nested has_child has_parent": [Into("query")],
        "parent_id": [],
        # Span
        "span_term": [Words("FIELD FIELD.value FIELD.term")],
        "span_near span_or": [Into("clauses")],
        "span_first span_multi": [Into("match")],
        "span_containing span_within": [Into("big little")],
        "span_not": [Into("include")],
        "span_field_masking field_masking_span": [Into("query")],
        "span_gap": [],
        # Geo and shapes
        "geo_bounding_box geo_distance geo_grid geo_polygon geo_shape shape xy_shape": [],
        # Vector and neural
        "knn dense_vector": [_BUILDER, _VECTOR],
        "semantic sparse_vector": [Words("query"), _VECTOR],
        "text_expansion": [Words("*.model_text"), _VECTOR],
        "neural neural_sparse": [Words("*.query_text"), _VECTOR],
        "weighted_tokens": [_VECTOR],
        "agentic": [Words("query_text")],
        # Specialised
        "more_like_this": [Words("like"), _VECTOR],
        "script_score": [Into("query", role=Role.REQUIRES), Ranks(params="script.params")],
        "pinned rule rule_query": [Into("organic")],
        "wrapper": [Into("query", base64=True)],
        "template": [Into(".")],
        "sltr": [_PARAMS, Ranks()],
        "distance_feature rank_feature percolate": [Ranks()],
        "script": [],
        # opensearch-py still has these, which the servers dropped long ago.
        "filtered indices limit top_children geohash_cell geo_distance_range": [],
        "fuzzy_like_this fuzzy_like_this_field more_like_this_field": [],
    },
    "interval": {
        "match": [Words("query")],
        "fuzzy": [Words("term")],
        "prefix": [Words("prefix")],
        "wildcard": [Words("pattern", Syntax.WILDCARD)],
        "all_of any_of": [Into("intervals", "interval")],
        "range regexp": [],
    },
    "retriever": {
        "standard": [Into("query")],
        "knn": [_BUILDER, _VECTOR],
        "rrf linear": [Words("query"), Into("retrievers", "retriever")],
        "retriever": [Into(".", "retriever")],  # An entry of those two that has a weight.
        "rule pinned": [_RETRIEVER],
        "rescorer": [_RETRIEVER, _RESCORE],
        "diversify": [_RETRIEVER, Into("query_vector_builder", "builder", Role.RERANKS)],
        "text_similarity_reranker": [_RETRIEVER, Into(".", "reranker", Role.RERANKS)],
    },
    "reranker": {"inference_text": [Words(".")]},
    "builder": {
        "text_embedding": [Words("model_text")],
        "embedding": [Words("input input.type=text.value")],
        "lookup": [],
    },
    "rescorer": {
        "query": [Into("rescore_query"), Ranks()],
        "learning_to_rank": [_PARAMS, Ranks()],
        "script": [Ranks()],
    },
    "ext": {
        "rerank": [Words("query_context.query_text")],
        "ml_inference": [Words(_NAMES), _PARAMS],
        "generative_qa_parameters": [Words("llm_question")],
    },
}

LANGUAGE = {
    section: {name: steps for names, steps in types.items() for name in names.split()}
    for section, types in _SECTIONS.items()
}

"""An example of each type of the query language. All that look for words look for "a dog"."""

import base64
import json


def wrapped(query):
    return {"query": base64.b64encode(json.dumps(query).encode()).decode()}


def spans(*words):
    return {"clauses": [{"span_term": {"title": word}} for word in words]}


DOG, CAT = {"match": {"title": "a dog"}}, {"match": {"title": "cat"}}
PUBLISHED = {"match": {"status": "published"}}
A_DOG_SPAN, CAT_SPAN = {"span_near": spans("a", "dog")}, {"span_term": {"title": "cat"}}
DOG_SPAN = {"span_term": {"title": "dog"}}
VECTOR = {"field": "embedding", "query_vector": [0.1, 0.2], "k": 5}
EMBED_DOG = {"text_embedding": {"model_id": "m", "model_text": "a dog"}}
EMBEDDED = {"field": "embedding", "query_vector_builder": EMBED_DOG, "filter": CAT}
STANDARD = {"standard": {"query": DOG}}
BOX = {"shape": {"type": "envelope", "coordinates": [[3, 53], [5, 51]]}}

MAPPING = {
    "title": {"type": "text"},
    "description": {"type": "text"},
    "status": {"type": "keyword"},
    "year": {"type": "integer"},
    "day": {"type": "date"},
    "place": {"type": "geo_point"},
    "area": {"type": "geo_shape"},
    "fame": {"type": "rank_feature"},
    "alert": {"type": "percolator"},
    "scenes": {"type": "nested", "properties": {"caption": {"type": "text"}}},
    "family": {"type": "join", "relations": {"series": "episode"}},
}

QUERIES_WITH_WORDS = {
    "match": {"title": {"query": "a dog", "operator": "and"}},
    "match_phrase": {"title": "a dog"},
    "match_phrase_prefix": {"title": {"query": "a dog"}},
    "match_bool_prefix": {"title": "a dog"},
    "common": {"title": {"query": "a dog", "cutoff_frequency": 0.01}},
    "multi_match": {"query": "a dog", "fields": ["title^2", "description"]},
    "combined_fields": {"query": "a dog", "fields": ["title", "description"]},
    "query_string": {"query": "a AND dog NOT cat status:published"},
    "simple_query_string": {"query": "a + dog -cat"},
    "kql": {"query": "a dog and status: published and not cat"},
    "intervals": {"title": {"match": {"query": "a dog"}}},
    "fuzzy": {"title": {"value": "a dog"}},
    "prefix": {"title": "a dog"},
    "wildcard": {"title": {"value": "*a*dog*"}},
    "bool": {"must": [DOG], "must_not": [CAT], "filter": CAT},
    "constant_score": {"filter": DOG},
    "boosting": {"positive": DOG, "negative": CAT, "negative_boost": 0.5},
    "dis_max": {"queries": [DOG, {"match": {"description": "Dog"}}]},
    "hybrid": {"queries": [DOG, {"knn": {"embedding": {"vector": [1], "k": 5}}}], "filter": CAT},
    "function_score": {"query": DOG, "functions": [{"filter": CAT, "weight": 2}]},
    "nested": {"path": "scenes", "query": {"match": {"scenes.caption": "a dog"}}},
    "has_child": {"type": "episode", "query": DOG},
    "has_parent": {"parent_type": "series", "query": DOG},
    "span_term": {"title": {"value": "a dog"}},
    "span_near": spans("a", "dog"),
    "span_or": spans("a", "dog"),
    "span_first": {"match": A_DOG_SPAN, "end": 3},
    "span_multi": {"match": {"prefix": {"title": {"value": "a dog"}}}},
    "span_containing": {"big": A_DOG_SPAN, "little": DOG_SPAN},
    "span_within": {"big": A_DOG_SPAN, "little": DOG_SPAN},
    "span_not": {"include": A_DOG_SPAN, "exclude": CAT_SPAN},
    "span_field_masking": {"query": A_DOG_SPAN, "field": "description"},
    "field_masking_span": {"query": A_DOG_SPAN, "field": "description"},
    "knn": EMBEDDED,
    "dense_vector": {"field": "embedding", "query_vector_builder": EMBED_DOG},
    "semantic": {"field": "embedding", "query": "a dog"},
    "sparse_vector": {"field": "tokens", "inference_id": "m", "query": "a dog"},
    "text_expansion": {"tokens": {"model_id": "m", "model_text": "a dog"}},
    "neural": {"embedding": {"query_text": "a dog", "model_id": "m", "filter": CAT}},
    "neural_sparse": {"tokens": {"query_text": "a dog", "model_id": "m"}},
    "agentic": {"query_text": "a dog", "query_fields": ["title"]},
    "more_like_this": {"like": ["a dog", {"_id": "1"}], "unlike": "cat", "fields": ["title"]},
    "script_score": {"query": DOG, "script": {"source": "_score * 2"}},
    "pinned": {"ids": ["1"], "organic": DOG},
    "rule": {"organic": DOG, "ruleset_ids": ["r"], "match_criteria": {"query": "cat"}},
    "rule_query": {"organic": DOG, "ruleset_id": "r", "match_criteria": {"query": "cat"}},
    "wrapper": wrapped(DOG),
    "template": {"bool": {"should": [DOG, {"match": {"title": "${rewritten}"}}]}},
    "sltr": {"model": "m", "params": {"keywords": "a dog", "user": "cat"}},
}

QUERIES_THAT_RANK = {
    "weighted_tokens": {"tokens": {"tokens": {"cat": 0.4}}},
    "distance_feature": {"field": "day", "origin": "now", "pivot": "7d"},
    "rank_feature": {"field": "fame"},
    "percolate": {"field": "alert", "document": {"title": "cat"}},
}

QUERIES_THAT_LIMIT = {
    "term": {"title": "cat"},
    "terms": {"title": ["cat"]},
    "terms_set": {"title": {"terms": ["cat"], "minimum_should_match_field": "year"}},
    "bitmap_terms": {"field": "year", "value": "OjAAAAAAAAA="},
    "range": {"title": {"gte": "cat"}},
    "regexp": {"title": "c.t"},
    "exists": {"field": "title"},
    "ids": {"values": ["cat"]},
    "type": {"value": "cat"},
    "match_all": {},
    "match_none": {},
    "parent_id": {"type": "episode", "id": "cat"},
    "span_gap": {"title": 1},
    "geo_bounding_box": {"place": {"top_left": [3, 53], "bottom_right": [5, 51]}},
    "geo_distance": {"distance": "1km", "place": [4, 52]},
    "geo_grid": {"place": {"geohash": "u1"}},
    "geo_polygon": {"place": {"points": [[3, 53], [5, 53], [4, 51]]}},
    "geo_shape": {"area": BOX},
    "shape": {"area": BOX},
    "xy_shape": {"area": BOX},
    "script": {"script": {"source": "params.query != ''", "params": {"query": "cat"}}},
    "filtered": {"filter": CAT},
    "indices": {"indices": ["media"], "query": CAT},
    "limit": {"value": 5},
    "top_children": {"type": "episode", "query": CAT},
    "geohash_cell": {"place": "u1"},
    "geo_distance_range": {"from": "1km", "to": "2km", "place": [4, 52]},
    "fuzzy_like_this": {"like_text": "cat"},
    "fuzzy_like_this_field": {"title": {"like_text": "cat"}},
    "more_like_this_field": {"title": {"like_text": "cat"}},
}

_WORDS = [{"match": {"query": "a"}}, {"match": {"query": "dog"}}]
_WITH_WORDS = {
    "search": {
        "query": DOG,
        "knn": [VECTOR, EMBEDDED],
        "retriever": STANDARD,
        "sub_searches": [{"query": DOG}, {"query": {"knn": VECTOR}}],
        "rescore": [{"query": {"rescore_query": DOG}}],
        "ext": {"rerank": {"query_context": {"query_text": "a dog"}}},
    },
    "query": QUERIES_WITH_WORDS,
    "interval": {
        "match": {"query": "a dog", "filter": {"not_containing": {"match": {"query": "cat"}}}},
        "fuzzy": {"term": "a dog"},
        "prefix": {"prefix": "a dog"},
        "wildcard": {"pattern": "a*dog"},
        "all_of": {"intervals": _WORDS, "ordered": True},
        "any_of": {"intervals": _WORDS},
    },
    "retriever": {
        "standard": {"query": DOG, "filter": CAT},
        "knn": EMBEDDED,
        "rrf": {"query": "a dog", "fields": ["title", "description"], "filter": CAT},
        "linear": {"query": "a dog", "normalizer": "minmax", "filter": CAT},
        "retriever": STANDARD,
        "rule": {"retriever": STANDARD, "ruleset_ids": ["r"], "match_criteria": {"query": "cat"}},
        "pinned": {"retriever": STANDARD, "ids": ["1"]},
        "rescorer": {"retriever": STANDARD, "rescore": {"query": {"rescore_query": CAT}}},
        "diversify": {"retriever": STANDARD, "type": "mmr", "field": "embedding"},
        "text_similarity_reranker": {"retriever": STANDARD, "inference_text": "cat"},
    },
    "reranker": {"inference_text": "a dog"},
    "builder": {
        **EMBED_DOG,
        "embedding": {
            "input": [{"type": "text", "value": "a dog"}, {"type": "image", "value": "Y2F0"}]
        },
    },
    "rescorer": {
        "query": {"rescore_query": DOG},
        "learning_to_rank": {"model_id": "m", "params": {"query_text": "a dog"}},
    },
    "ext": {
        "rerank": {"query_context": {"query_text": "a dog"}},
        "ml_inference": {"text": "a dog"},
        "generative_qa_parameters": {"llm_question": "a dog", "llm_model": "cat"},
    },
}
_WITHOUT_WORDS = {
    "search": {
        "post_filter": CAT,
        "aggs": {"cats": {"filter": CAT}},
        "aggregations": {"cats": {"filter": CAT}},
        "highlight": {"fields": {"title": {}}, "highlight_query": CAT},
        "suggest": {"spelling": {"text": "cat", "term": {"field": "title"}}},
        "sort": [{"year": {"nested": {"path": "scenes", "filter": CAT}}}],
        "collapse": {"field": "status"},
        "rank": {"rrf": {}},
    },
    "query": QUERIES_THAT_RANK | QUERIES_THAT_LIMIT,
    "interval": {"range": {"gte": "cat", "lte": "cow"}, "regexp": {"pattern": "c.t"}},
    "builder": {"lookup": {"index": "media", "id": "cat", "path": "embedding"}},
    "rescorer": {"script": {"script": {"source": "_score", "params": {"query": "cat"}}}},
}
_AS_REQUEST = {
    "search": lambda part: part,
    "query": lambda part: {"query": part},
    "interval": lambda part: {"query": {"intervals": {"title": part}}},
    "retriever": lambda part: {"retriever": {"rrf": {"retrievers": [part]}}},
    "reranker": lambda part: {
        "retriever": {"text_similarity_reranker": {"retriever": {"knn": VECTOR}, **part}}
    },
    "builder": lambda part: {"knn": {"field": "embedding", "query_vector_builder": part}},
    "rescorer": lambda part: {"rescore": {"window_size": 10, **part}},
    "ext": lambda part: {"ext": part},
}

# "section/type": a whole request, and its sentence.
EXAMPLES = {
    f"{section}/{name}": (_AS_REQUEST[section]({name: body}), sentence)
    for sections, sentence in ((_WITH_WORDS, "a dog"), (_WITHOUT_WORDS, None))
    for section, types in sections.items()
    for name, body in types.items()
}
_WITH_GAP = [{"span_term": {"title": "a"}}, {"span_gap": {"title": 1}}, DOG_SPAN]
EXAMPLES["query/span_gap"] = ({"query": {"span_near": {"clauses": _WITH_GAP}}}, "a dog")

# What OpenSearch does not know without plugins. The manual lists these too.
_NEVER_RUN = {
    "search": "knn retriever sub_searches ext rank",
    "query": """kql bitmap_terms type geo_grid shape xy_shape knn dense_vector semantic
        sparse_vector text_expansion weighted_tokens neural neural_sparse hybrid agentic sltr pinned
        rule rule_query filtered indices limit top_children geohash_cell geo_distance_range
        fuzzy_like_this fuzzy_like_this_field more_like_this_field""",
    "interval": "range",
    "rescorer": "learning_to_rank script",
}
NEVER_RUN = {f"{section}/{name}" for section, names in _NEVER_RUN.items() for name in names.split()}
NEVER_RUN |= {
    name for name in EXAMPLES if name.startswith(("retriever/", "reranker/", "builder/", "ext/"))
}


def _boxes(*types):
    fields = ["title^3", "description"]
    return [{"multi_match": {"query": "a dog", "fields": fields, "type": type_}} for type_ in types]


def _kibana(*filters):
    more = [{"match_phrase": {"channel": "Cats"}}, {"range": {"day": {"gte": "now-15m"}}}]
    return {"query": {"bool": {"must": [], "filter": [*filters, *more], "must_not": [CAT]}}}


_SEARCHKIT = {
    "bool": {
        "should": [{"bool": {"should": _boxes("best_fields", "bool_prefix")}}, *_boxes("phrase")]
    }
}
_FACETS = [{"bool": {"should": [{"term": {"status": "published"}}, {"match": {"tags": "cat"}}]}}]

# The shapes that these front ends' sources build, for a search box and a facet.
FRONT_ENDS = {
    "Searchkit": {"query": {"bool": {"filter": _FACETS, "must": _SEARCHKIT}}},
    "Search UI": {
        "query": {
            "bool": {
                "must": [{"bool": {"should": _boxes("cross_fields", "phrase", "phrase_prefix")}}],
                "filter": _FACETS,
            }
        },
        "post_filter": {"bool": {"must": _FACETS}},
    },
    "ReactiveSearch": {
        "query": {
            "bool": {"must": [{"bool": {"should": _boxes("best_fields", "phrase")}}, *_FACETS]}
        }
    },
    "Kibana": _kibana({"multi_match": {"type": "best_fields", "query": "a dog", "lenient": True}}),
    "Kibana, a field": _kibana({"bool": {"should": [DOG]}}, {"bool": {"should": [PUBLISHED]}}),
    "Kibana, a wildcard": _kibana({"query_string": {"query": "a dog*"}}),
}

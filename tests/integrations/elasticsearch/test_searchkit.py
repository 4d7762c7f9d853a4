"""The real Searchkit package, which rebuilds each hit, through the search proxy."""

import json

import httpx
import pytest

from tests.helpers import run
from tests.integrations.elasticsearch.responses import scene_of

pytestmark = pytest.mark.slow

PROGRAM = """
const Searchkit = require("searchkit").default;
const client = new Searchkit({
  connection: { host: process.argv[1] },
  search_settings: {
    search_attributes: ["title"],
    result_attributes: ["title"],
    facet_attributes: [{ attribute: "kind", field: "kind", type: "string" }],
  },
});
const params = { query: "rocket", facets: ["kind"], facetFilters: [["kind:a"]] };
client.handleInstantSearchRequests([{ indexName: "media", params }])
  .then((answer) => console.log(JSON.stringify(answer.results[0].hits)));
"""


def test_its_hits_keep_the_key_from_fields(program, start_proxy, library, tmp_path):
    install = ("install", "--prefix", tmp_path, "--ignore-scripts", "--no-audit", "--no-fund")
    run(*install, "--no-update-notifier", "searchkit@4.16.0", program=program("npm"))
    for proxy in start_proxy(library, "--in-fields"):
        host = str(proxy.base_url).rstrip("/")
        printed = run("-e", PROGRAM, host, program=program("node"), cwd=tmp_path).stdout
        hits = {hit["objectID"]: hit for hit in json.loads(printed)}
        assert {name for name, hit in hits.items() if "gtp" in hit} == {"reel", "a/b c"}
        (gtp,) = hits["reel"]["gtp"]
        assert scene_of({"gtp": gtp}) == "rocket"
        assert httpx.get(gtp["url"], timeout=60).headers["content-type"] == "video/mp4"

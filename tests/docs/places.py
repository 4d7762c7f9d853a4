"""Where the examples' hosts and paths lead in a test. Any other host or path is refused."""

import re

# As the docs have it, and what is run. A name in braces is an attribute of `World`.
PLACES = {
    "http://127.0.0.1:8765": "http://127.0.0.1:{serve_port}",
    "http://127.0.0.1:9201": "http://127.0.0.1:{proxy_port}",
    "http://localhost:9200": "{search_server}",
    "https://example.com": "http://127.0.0.1:{site_port}",
    "https://cdn.example.com": "http://127.0.0.1:{site_port}",
    "https://*.cdn.example.com": "http://127.0.0.1:{site_port}",
    "postgresql://gtp@db.internal/videos": "{database}",
    "s3://media": "{bucket}",
    "head.internal:6379": "127.0.0.1:{site_port}",  # It only has to answer: see `without_ray`.
    "0.0.0.0": "127.0.0.1",
    "/mnt": "{home}/mnt",
    "/srv": "{home}/srv",
    "ID": "{video_id}",
    "EXPORT_ID": "{export_id}",
}
# Added to these commands, in place of defaults that a test cannot have.
OPTIONS = {
    "serve": ("--port", "{serve_port}"),
    "proxy": ("--port", "{proxy_port}"),
    "train": ("--steps", "5"),
}

_PLACE = re.compile(
    "|".join(
        (r"(?<![\w/~])" if place.startswith("/") else r"\b") + re.escape(place) + r"(?![\w.-])"
        for place in PLACES
    )
)
_ORIGIN = re.compile(r"""\b[a-z][a-z\d+]*://[^/\s"'?=]*""", re.I)
_HOST = re.compile(
    r"\blocalhost\b|\b\d+(\.\d+){3}(:\d+)?|\[[\da-f:]*::[\da-f:]*\]|\b[a-z][\w.-]*:\d{2,5}\b"
    r"|[\w.-]+\.(com|org|net|io|co|dev|internal|example|local|lan)\b(?!\.)",
    re.I,
)
_PATH = re.compile(r"""(?<![\w.~)}*/-])(/|~(?=\w))[^\s"',:]*|(?<![\w.])\.\.(?![\w.])""")


class RefusedError(Exception):
    pass


def filled(template, world):
    return re.sub(r"\{(\w+)\}", lambda match: str(getattr(world, match[1])), template)


def moved(text, world):
    return _PLACE.sub(lambda match: filled(PLACES[match[0]], world), text)


def refuse_strays(words, home, origins):
    """`origins` are those of the test's own servers. Other ports of this machine are refused."""
    hosts = {"127.0.0.1", *(origin.partition("://")[2] for origin in origins)}
    for word in words:
        rest = _ORIGIN.sub("url", word)
        strays = [origin for origin in _ORIGIN.findall(word) if origin not in origins]
        strays += [match[0] for match in _HOST.finditer(rest) if match[0] not in hosts]
        strays += [
            match[0]
            for match in _PATH.finditer(rest)
            if match[0] != "/dev/null" and not f"{match[0]}/".startswith(f"{home}/")
        ]
        strays += [".."] * ("/../" in f"{rest}/")
        if strays:
            raise RefusedError(f"{strays[0]} is outside the test's world. Add it to PLACES.")

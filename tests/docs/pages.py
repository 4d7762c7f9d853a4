"""Read the examples out of README.md and docs/."""

import re
import shlex
import textwrap
from dataclasses import dataclass

from tests.helpers import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}

_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
_QUOTED_OR_COMMENT = re.compile(r"""('[^']*'|"(?:\\.|[^"\\])*")|(?:^|\s)#.*""")


@dataclass(frozen=True)
class Example:
    """One shell command without its comment, or one block of Python."""

    language: str
    text: str


def blocks(markdown):
    return [(language, textwrap.dedent(body)) for language, body in _BLOCK.findall(markdown)]


def examples(markdown):
    found = []
    for language, body in blocks(markdown):
        if language == "python":
            found.append(Example(language, body))
        elif language == "sh":
            found += [Example(language, command) for command in _commands(body)]
    return found


def inline_code(markdown):
    return [" ".join(code.split()) for code in re.findall("`([^`]+)`", _BLOCK.sub("", markdown))]


def words_of(command):
    """Nothing is expanded. Operators, such as `&&` and `>`, are words of their own."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    return list(lexer)


def calls_in(command):
    """The words of each program that it calls, from the program's name on."""
    calls = [[]]
    for word in words_of(command):
        if word in ("&&", "||", "|", ";", "&", "(", ")"):
            calls.append([])
        elif calls[-1] or not re.match(r"\w+=|sudo$", word):
            calls[-1].append(word)
    return [call for call in calls if call]


def _commands(body):
    command = ""
    for line in re.sub(r"\s*\\\n\s*", " ", body).splitlines(keepends=True):
        command += line
        text = _QUOTED_OR_COMMENT.sub(lambda match: match[1] or "", command).strip()
        try:
            words_of(text)
        except ValueError:  # A quotation goes on in the next line.
            continue
        command = ""
        if text:
            yield text
    assert not command, f"A quotation is never closed: {command}"

"""Follow a page as its reader would: each example in turn, in one shell and one Python session."""

import ast
import re
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from scripts.conda import running
from scripts.servers import GTPSEARCH
from tests.docs import in_process
from tests.docs.pages import calls_in, words_of
from tests.docs.places import OPTIONS, RefusedError, filled, moved, refuse_strays

PROGRAMS = {"gtpsearch", "curl", "python", "python3", "export", "cd", "cp", "mkdir", "cat", "echo"}
"""All that an example may call. For anything else, see not_run.py."""

_NAMES_OUTPUT = ("-o", "--out", "--export", "--timeline", "--plot", ">")
_LASTING = re.compile(r"gtpsearch (serve|proxy)\b|gtpsearch .*--watch")
_READY = re.compile("^(Listening on|Watching) ", re.M)
_TROUBLE = re.compile(r"Traceback|No video files were found|unchanged, [1-9]\d* skipped")


def unknown_programs(command):
    return {call[0] for call in calls_in(command)} - PROGRAMS


class Reader(ExitStack):
    """Without `processes`, a line that is just one short `gtpsearch` command runs in this one."""

    def __init__(self, world, *, processes=False):
        super().__init__()
        self.world, self.names = world, {}
        self._processes, self._lasting = processes, {}

    def follow(self, example):
        try:
            (self.python if example.language == "python" else self.shell)(example.text)
        except Exception as error:
            error.add_note(f"The example: {example.text}")
            raise

    def python(self, code):
        tree = ast.parse(moved(code, self.world))
        values = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
        self._guard(value for value in values if isinstance(value, str))
        with in_process.inside(self.world.environment):
            exec(compile(tree, "<example>", "exec"), self.names)

    def shell(self, command):
        if unknown := unknown_programs(command):
            raise RefusedError(f"{unknown} is not among the programs that examples may call.")
        self._guard(words := words_of(command := moved(command, self.world)))
        outputs = self._outputs(words)
        for path in filter(Path.is_file, outputs):
            path.unlink()
        first, *others = calls_in(command) or [[""]]
        if first[0] == "gtpsearch" and not others and not {"<", ">", ">>"} & set(words):
            status, output, errors = self._gtpsearch(*self._expanded(command))
        elif _LASTING.search(command):
            raise RefusedError("A command that keeps running needs a line to itself.")
        else:
            status, output, errors = self._bash(command)
        assert status == 0, f"It ended with status {status}:\n{output[-2000:]}{errors}"
        assert not _TROUBLE.search(output + errors), output + errors
        for path in outputs:
            assert path.is_file() or any(path.glob("*")), f"It did not write {path.name}."
        self.world.outputs.append(output)

    def _guard(self, words):
        refuse_strays(words, self.world.home, self.world.origins)

    def _outputs(self, words):
        names = [words[at + 1] for at, word in enumerate(words) if word in _NAMES_OUTPUT]
        names += words[4:5] if words[1:3] == ["collections", "export"] else []
        folder, home = Path(self.world.environment["PWD"]), f"{self.world.home}/"
        return [folder / name.replace("~/", home) for name in names if name != "/dev/null"]

    def _bash(self, command):
        """Its variables and its folder carry over to the next command."""
        environment = self.world.environment
        with tempfile.NamedTemporaryFile() as state:
            script = f"trap 'env -0 > {state.name}' EXIT\n{command}"
            options = ["-o", "allexport", "-o", "errexit", "-o", "nounset", "-o", "pipefail"]
            done = self._process(["bash", "--norc", *options, "-c", script], environment)
            environment |= _variables(Path(state.name).read_text())
        return done

    def _expanded(self, command):
        """The arguments and the environment that bash would give to `gtpsearch`."""
        shim = r"""gtpsearch() { printf '%s\0' "$#" "$@"; env -0; }"""
        done = self._process(
            ["bash", "--norc", "-uc", f"{shim}\n{command}"], self.world.environment
        )
        assert done[0] == 0, done[2]
        count, rest = done[1].split("\0", 1)
        *arguments, variables = rest.split("\0", int(count))
        self._guard(arguments)
        return arguments, _variables(variables)

    def _gtpsearch(self, arguments, environment):
        name = arguments[0]
        arguments += [filled(word, self.world) for word in OPTIONS.get(name, ())]
        lasts = "--help" not in arguments and _LASTING.match(" ".join(["gtpsearch", *arguments]))
        if lasts or name in ("index", "prune"):
            self._make_way(name)
        if lasts:
            self._start(arguments, environment)
            return 0, "", ""
        if self._processes or name == "mcp":
            return self._process([GTPSEARCH, *arguments], environment)
        return in_process.gtpsearch(arguments, environment)

    def _make_way(self, name):
        """A server has its port to itself, and a watcher may hold the store's lock."""
        for arguments in list(self._lasting):
            if arguments[0] == name or "--watch" in arguments:
                self._lasting.pop(arguments).close()

    def _start(self, arguments, environment):
        self._lasting[tuple(arguments)] = stack = self.enter_context(ExitStack())
        options = {"env": environment, "cwd": environment["PWD"]}
        process = stack.enter_context(running([GTPSEARCH, *arguments], _READY.search, **options))

        @stack.callback
        def stop():
            assert process.poll() is None, f"It did not keep running: {arguments}"
            process.terminate()
            process.wait(120)

    @staticmethod
    def _process(command, environment):
        options = {"env": environment, "cwd": environment["PWD"], "stdin": subprocess.DEVNULL}
        done = subprocess.run(command, capture_output=True, errors="replace", **options)
        return done.returncode, done.stdout, done.stderr


def _variables(listing):
    return dict(entry.split("=", 1) for entry in listing.split("\0") if entry)

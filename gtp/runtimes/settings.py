"""Change a setting of the whole process for a while, from any number of threads."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack


class SharedSetting:
    """The first block to start makes the `change`, and the last to end undoes it."""

    def __init__(self, change: Callable[[], AbstractContextManager[object]]) -> None:
        self._change, self._undo = change, ExitStack()
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._undo.enter_context(self._change())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()

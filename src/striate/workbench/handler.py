"""The one request handler, behind the server and the widget alike. Any thread may call it."""

from collections import deque
from collections.abc import Callable
from contextlib import nullcontext
from threading import Lock, RLock
from typing import Any

from pydantic_core import to_jsonable_python

from striate.errors import StriateError
from striate.exploration.state import State
from striate.workbench.answers import Status
from striate.workbench.commands import Command
from striate.workbench.engine import Engine
from striate.workbench.exports import Download
from striate.workbench.requests import (
    ColumnQuery,
    Control,
    Export,
    Poll,
    Request,
    StartSearch,
    ViewQuery,
    parse,
)
from striate.workbench.tasks import Cancelled, Searching, Tasks, explain, searched, with_found
from striate.workbench.views import COLUMN_VIEWS, VIEWS, ViewContext, overview, stamp

MAX_UNDOS = 500

type Reply = dict[str, Any]


class _History:
    """The undo and redo stacks. Each entry is a state, and the name of the change that going to it crosses."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._past: deque[tuple[State, str]] = deque(maxlen=MAX_UNDOS)
        self._future: deque[tuple[State, str]] = deque()

    def move_to(self, state: State, change: str | None) -> None:
        """A change without a name, such as one of focus, is no step of its own."""
        if change and state != self.state:
            self._past.append((self.state, change))
            self._future.clear()
        self.state = state

    def undo(self) -> None:
        self._travel(self._past, self._future)

    def redo(self) -> None:
        self._travel(self._future, self._past)

    @property
    def names(self) -> dict[str, str | None]:
        """What an undo and a redo would change."""
        ways = {"undo": self._past, "redo": self._future}
        return {way: entries[-1][1] if entries else None for way, entries in ways.items()}

    def _travel(self, ahead: deque[tuple[State, str]], behind: deque[tuple[State, str]]) -> None:
        if ahead:
            state, change = ahead.pop()
            behind.append((self.state, change))
            self.state = state


class Handler:
    """Holds the analysis with its history, and answers each request from it."""

    def __init__(self, engine: Engine, state: State) -> None:
        self.engine, self.tasks = engine, Tasks(engine.table.options.threads)
        self._history, self._changing = _History(state), RLock()
        self._searching: Searching | None = None
        self.is_closed = False
        # Slow answers queue, so that quick clicks cannot pile up work that is out of date before it starts.
        self._queues = {"selection": Lock(), "suggestions": Lock()}

    @property
    def state(self) -> State:
        return self._history.state

    @property
    def can_undo(self) -> bool:
        return self._history.names["undo"] is not None

    def handle(self, message: object) -> Reply | Download:
        """A reply holds an `answer` or an `error`; or neither, if the question went out of date meanwhile."""
        try:
            reply = self._reply(parse(message))
            return reply if isinstance(reply, Download) else to_jsonable_python(reply)
        except Cancelled:
            return {}
        except Exception as error:
            return {"error": explain(error)}

    def close(self) -> None:
        """Stop the work that the page asked for. The analysis can still be read."""
        self.is_closed = True
        self._cancel_search()

    def _reply(self, request: Request) -> Reply | Download:
        if isinstance(request, ViewQuery | ColumnQuery):
            return self._answer(request)
        if isinstance(request, Poll):
            return {"answer": Status(tasks=self.tasks.progress, **self._search_status())}
        with self.tasks.running("request", lambda: not self.is_closed):
            if isinstance(request, Export):
                return Download(self.engine, self.state, request.what)
            with self._changing:
                self._execute(request)
                status = self._search_status() | self._history.names
                return {"answer": overview(ViewContext(self.engine, self.state), **status)}

    def _answer(self, query: ViewQuery | ColumnQuery) -> Reply:
        """Answers from the state as it is now, without the lock, so that a slow answer delays no change."""
        context = ViewContext(self.engine, self.state)
        asked_at = stamp(query.ask, context.state)

        def is_wanted() -> bool:
            is_current = self.state is context.state or stamp(query.ask, self.state) == asked_at
            return is_current and not self.is_closed

        with self._queues.get(query.ask) or nullcontext(), self.tasks.running(query.ask, is_wanted):
            if isinstance(query, ColumnQuery):
                return {"answer": COLUMN_VIEWS[query.ask](context, query.column), "stamp": asked_at}
            return {"answer": VIEWS[query.ask](context), "stamp": asked_at}

    def _execute(self, request: Command | StartSearch | Control) -> None:
        if isinstance(request, Command):
            self._change(lambda state: request.apply(self.engine, state), request.change)
        elif isinstance(request, StartSearch):
            self._search(request)
        elif request.ask == "undo":
            self._history.undo()
        elif request.ask == "redo":
            self._history.redo()
        elif request.ask == "cancel":
            self._cancel_search()

    def _change(self, change: Callable[[State], State], name: str | None) -> None:
        with self._changing:
            state = change(self.state)
            if not self.engine.analysis(state).rows.count:
                raise StriateError("That would switch off every row. Switch some others on first.")
            self._history.move_to(state, name)

    def _search(self, request: StartSearch) -> None:
        state = self.state
        search = request.search.checked(self.engine, state)
        self._cancel_search()
        self._searching = Searching(
            self.tasks,
            lambda: searched(self.engine, state, search),
            lambda found: self._change(lambda later: with_found(later, found), "a search"),
        )

    def _cancel_search(self) -> None:
        if self._searching:
            self._searching.cancel()

    def _search_status(self) -> dict[str, Any]:
        searching = self._searching
        return {
            "searching": bool(searching and searching.is_running),
            "failure": searching and searching.failure,
        }

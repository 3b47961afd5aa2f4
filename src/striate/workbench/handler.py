"""The one request handler, behind the server and the widget alike. Any thread may call it."""

from collections.abc import Callable
from contextlib import nullcontext
from threading import Lock, RLock
from typing import Any

from striate.errors import StriateError
from striate.workbench.commands.command import Command
from striate.workbench.engine import Engine
from striate.workbench.exports.downloads import Download
from striate.workbench.history import History
from striate.workbench.requests import ColumnQuery, Control, Export, Query, Request, StartSearch, parse
from striate.workbench.searching import Searching, searched, with_found
from striate.workbench.state import State
from striate.workbench.tasks import Cancelled, Tasks, explain
from striate.workbench.views.catalogue import COLUMN_VIEWS, VIEWS
from striate.workbench.views.overview import overview, stamp
from striate.workbench.views.sight import Sight

Reply = dict[str, Any]


class Handler:
    def __init__(self, engine: Engine, state: State) -> None:
        self.engine, self.tasks = engine, Tasks(engine.table.options.threads)
        self._history, self._changing = History(state), RLock()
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
            return self._reply(parse(message))
        except Cancelled:
            return {}
        except Exception as error:
            return {"error": explain(error)}

    def close(self) -> None:
        """Stop the work that the page asked for. The analysis can still be read."""
        self.is_closed = True
        self._cancel_search()

    def _reply(self, request: Request) -> Reply | Download:
        if isinstance(request, Query | ColumnQuery):
            return self._answer(request)
        if request.ask == "progress":
            return {"answer": {"tasks": self.tasks.progress, **self._search_status()}}
        with self.tasks.running("request", lambda: not self.is_closed):
            if isinstance(request, Export):
                return Download(self.engine, self.state, request.what)
            with self._changing:
                self._obey(request)
                status = self._search_status() | self._history.names
                return {"answer": overview(Sight(self.engine, self.state)) | status}

    def _answer(self, query: Query | ColumnQuery) -> Reply:
        """From the state of this moment. A slow answer keeps no change waiting."""
        sight = Sight(self.engine, self.state)
        asked_at = stamp(query.ask, sight.state)

        def is_wanted() -> bool:
            is_current = self.state is sight.state or stamp(query.ask, self.state) == asked_at
            return is_current and not self.is_closed

        with self._queues.get(query.ask) or nullcontext(), self.tasks.running(query.ask, is_wanted):
            if isinstance(query, ColumnQuery):
                return {"answer": COLUMN_VIEWS[query.ask](sight, query.column), "stamp": asked_at}
            return {"answer": VIEWS[query.ask](sight), "stamp": asked_at}

    def _obey(self, request: Command | StartSearch | Control) -> None:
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

    def _search_status(self) -> Reply:
        searching = self._searching
        return {
            "searching": bool(searching and searching.is_running),
            "failure": searching and searching.failure,
        }

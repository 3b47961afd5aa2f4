"""The one request handler, behind the server and the widget alike. Any thread may call it."""

from collections.abc import Collection, Iterable
from contextlib import nullcontext
from threading import Lock, RLock
from typing import Any

from pydantic_core import to_jsonable_python

from striate.errors import StriateError
from striate.exploration.state import State
from striate.workbench.answers import Overview, Status
from striate.workbench.autosave import Autosave
from striate.workbench.commands import Action, Command, Origin, Travel
from striate.workbench.context import ViewContext
from striate.workbench.engine import Engine
from striate.workbench.exports import Download
from striate.workbench.history import History
from striate.workbench.questions import Question
from striate.workbench.requests import Cancel, Export, Poll, Query, Request, parse
from striate.workbench.tasks import Cancelled, Job, Tasks, explain
from striate.workbench.views import VIEWS, overview, stamp

type Reply = dict[str, Any]

# Stands in the history for the window that made a change, where a finished job made it.
_BACKGROUND = "background"


class Handler:
    """Holds the analysis with its history, and answers each request from it."""

    def __init__(self, engine: Engine, state: State, autosave: Autosave | None = None) -> None:
        self.engine, self.tasks = engine, Tasks(engine.table.options.threads)
        self.autosave = autosave or Autosave()
        self.is_closed = False
        self._history = History(state)
        self._jobs: dict[str, Job[Any]] = {}
        self._last_numbers: dict[str, int] = {}
        # The first is held while a change is worked out, and the second only while it is recorded or read.
        self._changing, self._recording = Lock(), RLock()
        self._has_saved_selection = False
        # Slow answers queue, so that quick clicks cannot pile up work that is out of date before it starts.
        self._queues = {"selection": Lock(), "suggestions": Lock()}

    @property
    def state(self) -> State:
        return self._history.state

    @property
    def can_undo(self) -> bool:
        return self._history.names["undo"] is not None

    def handle(self, message: object) -> Reply | Download:
        """A reply holds an `answer` or an `error`; or neither, if the work was cancelled or went out of date."""
        try:
            reply = self._reply(parse(message))
            return reply if isinstance(reply, Download) else to_jsonable_python(reply)
        except Cancelled:
            return {}
        except Exception as error:
            return {"error": explain(error)}

    def begin(self, questions: Iterable[Question]) -> None:
        """Save, and ask questions whose answers belong to the start and so cannot be undone."""
        self._save()
        for question in questions:
            self._start(question, is_step=False)

    def close(self) -> None:
        """Stop the work that the page asked for. The analysis can still be read."""
        self.is_closed = True
        self._cancel(list(self._jobs))

    def finish_saving(self) -> None:
        """With the selection, even if that must be made first."""
        if self.autosave.path is not None:
            with self.tasks.running("python"):
                self.engine.selection(self.state)
            self._save()

    def _reply(self, request: Request) -> Reply | Download:
        match request:
            case Query():
                return self._answer(request)
            case Poll(ask="progress"):
                return {"answer": Status(tasks=self.tasks.progress, revision=self._history.revision)}
            case Export():
                with self.tasks.running("export", lambda: not self.is_closed):
                    return Download(self.engine, self.state, request)
            case Cancel():
                self._cancel(request.tasks)
            case Action():
                with self.tasks.running("command", lambda: not self.is_closed), self._changing:
                    self._execute(request)
        return {"answer": self._overview()}

    def _overview(self) -> Overview:
        with self._recording:
            jobs = {
                name: {"form": job.form, "running": job.is_running, "failure": job.failure}
                for name, job in self._jobs.items()
            }
            return overview(
                ViewContext(self.engine, self.state),
                revision=self._history.revision,
                saved_to=self.autosave.path and str(self.autosave.path),
                save_problem=self.autosave.problem,
                **self._history.names,
                **jobs,
            )

    def _answer(self, query: Query) -> Reply:
        """Answers from the state as it is now, without a lock, so that a slow answer delays no change."""
        context = ViewContext(self.engine, self.state)
        asked_at = stamp(query.ask, context.state)

        def is_wanted() -> bool:
            is_current = self.state is context.state or stamp(query.ask, self.state) == asked_at
            return is_current and not self.is_closed

        try:
            with self.tasks.running(query.ask, is_wanted), self._queues.get(query.ask) or nullcontext():
                answer = VIEWS[query.ask](context, **query.model_dump(exclude={"ask"}))
        except Cancelled:
            return {"stamp": asked_at} if is_wanted() else {}
        except StriateError as error:
            return {"error": explain(error), "stamp": asked_at}
        if query.ask == "selection" and not self._has_saved_selection:
            self._save()
        return {"answer": answer, "stamp": asked_at}

    def _execute(self, action: Action) -> None:
        if action.origin and not self._is_due(action, action.origin):
            return
        window = action.origin.window if action.origin else ""
        match action:
            case Question():
                self._start(action)
            case Travel():
                with self._recording:
                    self._history.travel(action.ask, window)
                    self._changed()
            case Command():
                state = action.apply(self.engine, self.state)
                if not self.engine.analysis(state).rows.count:
                    raise StriateError("That would switch off every row. Switch some others on first.")
                with self._recording:
                    self._history.move_to(state, action.change, window)
                    self._changed()

    def _is_due(self, action: Action, origin: Origin) -> bool:
        """False for one that has come before. One that was made without seeing another's change is refused."""
        if origin.number <= self._last_numbers.get(origin.window, -1):
            return False
        self._last_numbers[origin.window] = origin.number
        others = self._history.changers_since(origin.revision) - {origin.window}
        if others - {_BACKGROUND}:
            raise StriateError("Another window changed the analysis first, so this was not done. Try again.")
        if others and isinstance(action, Travel):
            raise StriateError("A search ended just then, so nothing was taken back. Try again.")
        return True

    def _start(self, question: Question, is_step: bool = True) -> None:
        answering = question.prepare(self.engine, self.state)
        job = Job(question.job, question.form)

        def work() -> None:
            change = answering()
            with self._changing, self._recording:
                if not job.is_running:
                    return
                if is_step:
                    self._history.move_to(change(self.state), question.change, _BACKGROUND)
                else:
                    self._history.rewrite(change)
                job.is_running = False
                self._changed()

        with self._recording:
            self._cancel([job.name])
            self._jobs[job.name] = job
        job.start(self.tasks, work, self._announce)

    def _cancel(self, tasks: Collection[str]) -> None:
        self.tasks.cancel(tasks)
        with self._recording:
            for name in self._jobs.keys() & tasks:
                self._jobs.pop(name).is_running = False
            self._announce()

    def _changed(self) -> None:
        self._jobs = {name: job for name, job in self._jobs.items() if job.is_running}
        self._announce()
        self._save()

    def _announce(self) -> None:
        with self._recording:
            self._history.revision += 1

    def _save(self) -> None:
        """At once, and so without a selection that is yet to be made."""
        with self._recording:
            if self.autosave.path or self.can_undo:
                analysis = self.engine.exploration(self.state, waits=False)
                self.autosave.write(analysis)
                self._has_saved_selection = analysis.has_selection

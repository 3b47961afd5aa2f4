"""A subgroup search in the background, which outlives a reload of the page and can be cancelled."""

from collections.abc import Callable
from dataclasses import replace
from threading import Event, Thread

from striate.runtime.threads import thread_count
from striate.subgroups.find import find
from striate.workbench.engine import Engine
from striate.workbench.state import Found, Search, State
from striate.workbench.tasks import Cancelled, Tasks, explain


def searched(engine: Engine, state: State, search: Search) -> Found:
    result = find(
        engine.typed(state).table,
        **search.options,
        drop_rows=[entry.off for entry in state.filters] or None,
        seed=engine.table.options.seed,
        threads=thread_count(),
        progress=False,
    )
    return Found(search, state.filters, result)


def with_found(state: State, found: Found) -> State:
    return replace(state, found=found, rules=tuple(subgroup.rule for subgroup in found.result))


class Searching:
    """`failure` says why it ended without a result, unless it was cancelled."""

    def __init__(self, tasks: Tasks, work: Callable[[], Found], deliver: Callable[[Found], None]) -> None:
        self.failure: str | None = None
        self._over = Event()

        def run() -> None:
            try:
                with tasks.running("search", is_wanted=lambda: self.is_running):
                    found = work()
                    if self.is_running:
                        deliver(found)
            except Cancelled:
                pass
            except Exception as error:
                self.failure = explain(error)
            finally:
                self._over.set()

        Thread(target=run, name="striate-search", daemon=True).start()

    @property
    def is_running(self) -> bool:
        return not self._over.is_set()

    def cancel(self) -> None:
        self._over.set()

"""What all public functions share: options as keywords, threads, and a progress bar."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any, Concatenate, Protocol, cast

from striate.data.preparing import prepare
from striate.data.table import Table
from striate.errors import StriateError, check_choice
from striate.options.base import describe_options
from striate.options.table import TableOptions
from striate.runtime.cluster import connect
from striate.runtime.progress import progress_bar, reporting_to
from striate.runtime.threads import using_threads


@contextmanager
def running(options: TableOptions) -> Iterator[None]:
    """Run the work inside on the options' threads, and report its progress as they ask."""
    with ExitStack() as stack:
        stack.enter_context(using_threads(options.threads))
        if callable(options.progress):
            stack.enter_context(reporting_to(options.progress))
        elif options.progress or (options.progress is None and sys.stderr and sys.stderr.isatty()):
            stack.enter_context(reporting_to(stack.enter_context(progress_bar())))
        yield


def _with_cluster[Options: TableOptions, Answer](
    work: Callable[[Any, Options], Answer], data: Any, options: Options
) -> Answer:
    """Whatever is opened for `client` closes afterwards, unless the answer keeps its rows there."""
    if (cluster := connect(options.client)) is options.client or cluster is None:
        return work(data, options)
    with ExitStack() as closing:
        closing.callback(cluster.close)
        answer = work(data, options.model_copy(update={"client": cluster}))
        if isinstance(answer, Table):
            closing.pop_all()
        return answer


class _Publisher[**Given, Options](Protocol):
    def __call__[Answer](
        self, work: Callable[[Any, Options], Answer], /
    ) -> Callable[Concatenate[Any, Given], Answer]: ...


def verb[**Given, Options: TableOptions](
    options_class: Callable[Given, Options], runs: bool = True
) -> _Publisher[Given, Options]:
    """Turn `work(data, options)` into a public function that takes the options class's fields as arguments.

    Without `runs`, the work calls `running` itself, for the part that needs it.
    """
    parameters, documentation = describe_options(cast(type[TableOptions], options_class))
    signature = inspect.Signature(parameters)

    def publish(work: Any) -> Any:
        @wraps(work)
        def public(*arguments: Any, **keywords: Any) -> Any:
            for name in keywords:
                check_choice("option", name, signature.parameters)
            given = signature.bind_partial(*arguments, **keywords).arguments
            for parameter in parameters:
                if parameter.default is parameter.empty and parameter.name not in given:
                    raise StriateError(f"`{work.__name__}` needs `{parameter.name}`.")
            data = given.pop("data")
            options = options_class(**given)  # type: ignore[call-arg]
            if not runs:
                return work(data, options)
            with running(options):
                return _with_cluster(work, data, options)

        public.__doc__ = f"{inspect.getdoc(work)}\n\n{documentation}"
        public.__signature__ = signature  # type: ignore[attr-defined]
        return public

    return publish


@verb(TableOptions)
def read_table(data: Any, options: TableOptions) -> Table:
    """Read and encode a table once, for any number of analyses."""
    return prepare(data, options, reserved=None)

"""What all public functions share: options as keywords, threads, and a progress bar."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import MISSING, fields, replace
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from striate.data.preparing import prepare
from striate.data.table import Table
from striate.errors import StriateError, check_choice
from striate.options.table import TableOptions, describe_options
from striate.runtime.cluster import connect
from striate.runtime.progress import progress_bar, reporting_to
from striate.runtime.threads import using_threads

Given = ParamSpec("Given")
Options = TypeVar("Options", bound=TableOptions)
Answer = TypeVar("Answer")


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
        answer = work(data, replace(options, client=cluster))
        if isinstance(answer, Table):
            closing.pop_all()
        return answer


def verb[**Given, Options: TableOptions](
    options_class: Callable[Given, Options], runs: bool = True
) -> Callable[[Callable[[Any, Options], Answer]], Callable[Concatenate[Any, Given], Answer]]:
    """Turn `work(data, options)` into a public function that takes the options class's fields as arguments.

    Without `runs`, the work calls `running` itself, for the part that needs it.
    """
    declared = cast(type[TableOptions], options_class)
    parameters, documentation = describe_options(declared)
    signature = inspect.Signature(parameters)

    def publish(work: Callable[[Any, Options], Answer]) -> Callable[Concatenate[Any, Given], Answer]:
        def public(data: Any, *arguments: Given.args, **keywords: Given.kwargs) -> Answer:
            for name in keywords:
                check_choice("option", name, signature.parameters)
            for field in [field for field in fields(declared) if not field.kw_only][len(arguments) :]:
                if field.default is MISSING and field.name not in keywords:
                    raise StriateError(f"`{work.__name__}` needs `{field.name}`.")
            options = options_class(*arguments, **keywords)
            with running(options) if runs else nullcontext():
                return _with_cluster(work, data, options) if runs else work(data, options)

        public.__name__, public.__qualname__, public.__module__ = (
            work.__name__,
            work.__name__,
            work.__module__,
        )
        public.__doc__ = f"{inspect.getdoc(work)}\n\n{documentation}"
        public.__signature__ = signature  # type: ignore[attr-defined]
        return cast("Callable[Concatenate[Any, Given], Answer]", public)

    return publish


@verb(TableOptions)
def read_table(data: Any, options: TableOptions) -> Table:
    """Read and encode a table once, for any number of analyses."""
    return prepare(data, options, reserved=None)

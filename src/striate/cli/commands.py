"""The commands that run a verb and show its result."""

from collections.abc import Callable
from typing import Any

import striate
from striate.cli.flags import with_flags
from striate.cli.output import Format, Output, check_result_output, deliver
from striate.data.options import TableOptions


def verb_command(name: str, options_class: type[TableOptions], summary: str) -> Callable[..., None]:
    """The command for `striate.<name>`, with a flag for each of its options."""

    def command(
        data: str, /, options: dict[str, Any], *, format: Format = None, output: Output = None
    ) -> None:
        check_result_output(output, data)
        deliver(getattr(striate, name)(data, **options), format, output)

    command.__name__, command.__doc__ = name, summary
    return with_flags(options_class)(command)


def demo(*, format: Format = None, output: Output = None) -> None:
    """Find the subgroups, and the gaps that distort a selection, that were planted in synthetic tables."""
    from striate.demos import PLANTED_STORY

    check_result_output(output)
    if output is None and format != "json":
        print(PLANTED_STORY, end="\n\n")
    deliver(striate.demo(), format, output)
    if output is None and format != "json":
        from striate.dependence.example import GAPS_STORY, patients_table

        print(f"\n{GAPS_STORY}")
        for result in (striate.stripes(patients_table(), "glucose"), striate.select(patients_table())):
            print()
            deliver(result, format, output)

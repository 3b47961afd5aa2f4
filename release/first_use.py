"""Prints the kernels that a verb compiles on first use, for `striate.runtime.compiling_ahead`."""

import json
import sys

from numba.core.dispatcher import Dispatcher

import striate
from striate.runtime.compiling_ahead import spelt


def kernels_in_order(verb: str) -> list[str]:
    """The slowest to compile, and then those that the verb itself comes to last."""
    used, compile_for = [], Dispatcher._compile_for_args

    def noting(kernel, *arguments):
        types = [spelt(kernel.typeof_pyval(argument)) for argument in arguments]
        used.insert(0, json.dumps([_name_of(kernel), types]))
        return compile_for(kernel, *arguments)

    Dispatcher._compile_for_args = noting
    table = striate.demo_table(6_000)
    table = table.append_column("plan", [[f"plan {tenure % 30}" for tenure in table["tenure"].to_pylist()]])
    getattr(striate, verb)(table, target="churned", threads=1)
    return sorted(used, key=lambda line: ':_propose"' not in line)


def _name_of(kernel: Dispatcher) -> str:
    """A kernel that a function makes is found where it was put."""
    homes = [kernel.__module__, *(name for name in sys.modules if name.startswith("striate."))]
    return next(
        f"{home}:{name}" for home in homes for name, own in vars(sys.modules[home]).items() if own is kernel
    )


if __name__ == "__main__":
    print("[\n" + ",\n".join(kernels_in_order(sys.argv[1])) + "\n]")

"""Prints the list of the kernels that a first search compiles: see `striate.runtime.compiling_ahead`."""

import json

from numba.core.dispatcher import Dispatcher

import striate
from striate.runtime.compiling_ahead import spelt


def kernels_in_order() -> list[str]:
    """The slowest to compile, and then those that the search itself comes to last."""
    used, compile_for = [], Dispatcher._compile_for_args

    def noting(kernel, *arguments):
        types = [spelt(kernel.typeof_pyval(argument)) for argument in arguments]
        used.append(json.dumps([f"{kernel.__module__}:{kernel.__name__}", types]))
        return compile_for(kernel, *arguments)

    Dispatcher._compile_for_args = noting
    striate.find(striate.demo_table(6_000), "churned", threads=1)
    used.reverse()
    return sorted(used, key=lambda line: ':_propose"' not in line)


if __name__ == "__main__":
    print("[\n" + ",\n".join(kernels_in_order()) + "\n]")

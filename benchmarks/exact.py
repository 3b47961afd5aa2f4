"""How long the exact search takes to prove the best rule of a reference task, beside the beam search.

    python -m benchmarks.exact DATA_FOLDER --tasks adult bike --depths 2 3

Both searches start from a prepared table and look for one rule, without testing or pruning.
"""

import argparse
from functools import partial

import striate
from benchmarks.tasks import TASK_NAMES, load_task
from benchmarks.timing import best_time, print_table

ONE_RULE = {"ranking": "quality", "top": 1, "alpha": None, "prune": False, "progress": False}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--tasks", nargs="+", choices=TASK_NAMES, default=TASK_NAMES[:4])
    parser.add_argument("--depths", nargs="+", type=int, default=[2, 3])
    parser.add_argument("--threads", type=int)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    lines = []
    for name in arguments.tasks:
        task = load_task(name, arguments.folder)
        table = striate.read_table(task.frame)
        find = partial(
            striate.find, table, task.target, positive=task.positive, threads=arguments.threads, **ONE_RULE
        )
        plain = {"measure": task.measure, "direction": "higher", "max_values": None}
        for label, options in (("default", {}), (f"{task.measure}, any values", plain)):
            for depth in arguments.depths:
                (beam_time, beam), (exact_time, exact) = (
                    best_time(partial(find, depth=depth, search=search, **options), arguments.repeats)
                    for search in ("beam", "exact")
                )
                figures = (
                    f"{beam[0].quality:.5g}",
                    f"{exact[0].quality:.5g}",
                    f"{beam_time:.3f}",
                    f"{exact_time:.3f}",
                )
                lines.append([f"{name}, {label}", str(depth), *figures, f"{exact_time / beam_time:.0f}"])
    print_table(["task", "depth", "beam's best", "optimum", "beam, s", "exact, s", "ratio"], lines)


if __name__ == "__main__":
    main()

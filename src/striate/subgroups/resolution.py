"""A list for which the codes are made finer where the target calls for it: by new cuts, and by groups of values."""

from collections.abc import Sequence
from dataclasses import replace

from striate.measures.problem import Problem
from striate.subgroups.fine_cuts import with_fine_cuts
from striate.subgroups.listing import Listed, Listing, Searcher
from striate.subgroups.rankings import list_subgroups
from striate.subgroups.row_tests import Distinction
from striate.subgroups.significance import Evidence
from striate.subgroups.value_lists import with_value_lists

_WORTH_A_NOTE = 0.95


def list_finely(problem: Problem, searcher: Searcher) -> tuple[Problem, Listing]:
    """The subgroups to show, and the problem to whose table their patterns refer."""
    goal, options = searcher.goal, searcher.goal.options
    is_tested = options.alpha or options.prune  # Only a test can tell where finer codes are called for.
    if options.search != "beam" or options.binning != "best-interval" or not is_tested:
        return problem, list_subgroups(problem.measure, problem, searcher)
    problem, distinctions = (problem, []) if options.micro_bins else with_fine_cuts(problem, goal)
    listing, searched = list_subgroups(problem.measure, problem, searcher), list[str]()
    if listing.cells:
        grouped, groups, searched = with_value_lists(listing.cells, goal)
        if grouped:
            problem, distinctions = grouped, distinctions + groups
            listing = list_subgroups(problem.measure, problem, searcher)

    entries = list[Listed]()
    for entry in listing.entries:
        made = [own for own in distinctions if own.is_made_by(entry.pattern)]
        entries.append(_allowing_for(made, entry).after(entries if listing.cells else ()))
    table = problem.table
    notes = [
        f"The {len(column.groups[own.codes[0]]):,} values of {column.name!r} were picked on these very rows. "
        f"On new rows, expect about {own.kept:.0%} of their difference from the rest."
        for own in distinctions
        if own.kept < _WORTH_A_NOTE and any(own.is_made_by(entry.pattern) for entry in entries)
        for column in [table.columns[own.column]]
    ]
    if searched:
        table = replace(table, searched_values=searched, column_notes=(*table.column_notes, *notes))
        rows = replace(problem.builder.rows, table=table)
        problem = replace(problem, builder=replace(problem.builder, rows=rows))
    return problem, listing._replace(entries=entries)


def _allowing_for(made: Sequence[Distinction], entry: Listed) -> Listed:
    """A rule is no surer than the choices that it rests on."""
    if not made:
        return entry
    p, evidence = max(own.p for own in made), entry.evidence
    if evidence.p_adjusted is not None:
        evidence = Evidence(max(p, evidence.p_adjusted), evidence.p_method)
    return entry._replace(evidence=evidence, kept=min(own.kept for own in made))

"""The last comparison as the page shows it."""

from collections.abc import Callable
from itertools import accumulate

from striate.comparison.result import Comparison
from striate.comparison.sheet import account_sheet, columns_sheet, subgroups_sheet
from striate.comparison.words import Words
from striate.data.storage import from_number
from striate.display.sheet import Bar, Sheet
from striate.exploration.state import Compared, Filter
from striate.workbench import answers
from striate.workbench.comparing import CompareForm, way_back, within_segments, within_subgroups
from striate.workbench.context import ViewContext, show_bound
from striate.workbench.tasks import in_page_words

_MAX_NUMBERS = 40


def groups(context: ViewContext, column: str) -> answers.GroupsView:
    own = context.engine.typed(context.state).partition(column).column
    if not own.type.has_edges:
        return answers.GroupsView(values=[_group_name(level) for level in own.levels], cut=None)
    numbers = own.distinct.tolist() if own.distinct is not None and own.bins <= _MAX_NUMBERS else []
    middle = from_number(own.edges[len(own.edges) // 2].item(), own.type.storage) if len(own.edges) else None
    values = [_group_name(from_number(number, own.type.storage)) for number in numbers]
    return answers.GroupsView(values=values, cut=show_bound(middle))


def _group_name(value: object) -> str:
    """As `compare` reads and prints it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def comparison(context: ViewContext) -> answers.ComparisonView | None:
    engine, state = context.engine, context.state
    if (compared := state.compared) is None:
        return None
    result, shortened = compared.result, _shortening(context, compared.result)
    words = Words(result)
    tables = [
        _table(subgroups_sheet(words), [own.key for own in within_subgroups(compared)], shortened),
        _table(columns_sheet(words), [], shortened),
    ]
    return answers.ComparisonView(
        form=CompareForm.of(compared.contrast),
        path=[
            answers.Scope(
                key=own.key, text=_scope_text(context, own.inside[-1]) if own.inside else "All active rows"
            )
            for own in way_back(compared)
        ],
        is_current=compared.filters == state.filters and compared.checksum == engine.checksum(state),
        title=words.title,
        sizes=" ".join(result.sheet().above),
        summary=list(map(shortened, words.summary)),
        caveat=in_page_words(" ".join(words.balance)),
        unit=result.unit,
        notes=[
            in_page_words(note)
            for note in result.notes
            if note not in (*context.analysis.table.notes, *words.balance)
        ],
        waterfall=_waterfall(compared, shortened) if len(result.contributions) > 1 else None,
        tables=[table for table in tables[:: 1 if result.metric else -1] if table.lines],
    )


def _shortening(context: ViewContext, result: Comparison) -> Callable[[str], str]:
    """Puts the page's words for rules, which in a report name no rare value, into the library's sentences."""
    rules = [*(own.rule for own in result), *(own.rule for own in result.columns), *result.segment_rules]
    texts = {str(own): context.condition_text(own) for rule in rules for own in rule.conditions}

    def shortened(text: str) -> str:
        for whole in sorted(texts, key=len, reverse=True):
            text = text.replace(whole, texts[whole])
        return text

    return shortened


def _scope_text(context: ViewContext, filters: tuple[Filter, ...]) -> str:
    if not (filters and filters[0].keep):
        return "everyone else"
    return "other rows with " * (len(filters) > 1) + context.text(filters[0].rule)


def _table(sheet: Sheet, scopes: list[str], shortened: Callable[[str], str]) -> answers.TableView:
    return answers.TableView(
        title=sheet.title,
        headings=[heading.text for heading in sheet.headings],
        figures=[heading.is_figure for heading in sheet.headings],
        lines=[
            [cell.stop if isinstance(cell, Bar) else shortened(str(cell)) for cell in row]
            for row in sheet.rows
        ],
        scopes=scopes,
        legend=" ".join(sheet.below),
    )


def _waterfall(compared: Compared, shortened: Callable[[str], str]) -> answers.Waterfall:
    """The lines of the library's account, each with its place on a common axis."""
    result = compared.result
    sheet = account_sheet(Words(result))
    sums = list(
        accumulate((part for own in result.contributions for part in (own.mix, own.rate)), initial=0.0)
    )
    ends = [*(sums[start : start + 3] for start in range(0, len(sums) - 1, 2)), [0, result.mix, sums[-1]]]
    low, high = min(map(min, ends)), max(map(max, ends))
    keys = [*(own.key for own in within_segments(compared)), None]

    def place(value: float) -> float:
        return round((value - low) / (high - low or 1), 4)

    return answers.Waterfall(
        title=sheet.title,
        headings=[heading.text for heading in sheet.headings],
        zero=place(0),
        steps=[
            answers.Step(cells=[shortened(str(cell)) for cell in row], scope=key, ends=list(map(place, own)))
            for row, key, own in zip(sheet.rows, keys, ends, strict=True)
        ],
        legend=" ".join(sheet.below),
    )

"""What the page gets back. `make protocol` writes these models, and the requests, into web/src/protocol.ts."""

from collections.abc import Sequence
from typing import TypedDict

from pydantic import BaseModel, ConfigDict, SerializeAsAny, SkipValidation

from striate.data.column import Kind
from striate.workbench.comparing import CompareForm
from striate.workbench.questions import SearchForm


class Answer(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, json_schema_serialization_defaults_required=True
    )


# What a wide table has thousands of is a dict, as a model takes several times as long to make.
class ColumnView(TypedDict):
    name: str
    kind: Kind


class Offer(TypedDict):
    name: str
    kind: str


class SearchJob(Answer):
    """A search that is running, or that failed."""

    form: SearchForm
    running: bool
    failure: str | None


class CompareJob(Answer):
    form: CompareForm
    running: bool
    failure: str | None


class FilterView(Answer):
    key: str
    text: str
    keep: bool


class Overview(Answer):
    """What the page needs before all else, and after every change.

    `focus` is null while a rule is shown as a stripe. A query's answer holds for as long as its entry in
    `stamps` stays the same. `undo` and `redo` name what they would change. `spare` are the columns of ids, which
    only a unit can be, and `has_no_unit` says that the user chose none.
    Only a report has `foci`, the columns that can be its focus.
    """

    name: str
    rows: int
    active: int
    columns: list[ColumnView]
    notes: list[str]
    spare: list[str]
    has_no_unit: bool
    focus: str | None
    focus_text: str
    target: str | None
    filters: list[FilterView]
    stamps: dict[str, str]
    undo: str | None = None
    redo: str | None = None
    revision: int = 0
    saved_to: str | None = None
    save_problem: str | None = None
    search: SearchJob | None = None
    compare: CompareJob | None = None
    foci: list[str] | None = None


class Progress(Answer):
    task: str
    stage: str
    done: int
    total: int


class Status(Answer):
    """The work that is under way."""

    tasks: list[Progress]
    revision: int


class Bucket(Answer):
    """A bucket or stripe. `size` counts its active rows, and `total` its rows before any were switched off.

    `deleted` counts those that went off with a bucket of this column. If all did, it is `off`.
    """

    key: str
    label: str
    text: str
    size: int
    total: int
    deleted: int
    off: bool


class HeatmapColumn(TypedDict):
    """A column's Cramér's V with the focus as `strength`, and its effect size and χ² in each stripe."""

    name: str
    strength: float
    effects: list[float]
    chi2: list[float]


class StripesView(Answer):
    focus: str | None
    stripes: list[Bucket]
    columns: list[HeatmapColumn]


class Part(Answer):
    """A value of a nominal or ordinal column, or a fine bin of a numeric one, labelled by its lower edge."""

    code: int
    label: str
    size: int


class PartitionBucket(Bucket):
    missing: bool
    parts: list[Part]


class PartitionView(Answer):
    """A column's buckets, and the `kinds` that it can be given."""

    name: str
    kind: Kind
    kinds: list[Kind]
    edited: bool
    buckets: list[PartitionBucket]


class StripBand(Answer):
    """A bucket's share of the rows. `strength` runs from -1, far below the overall figure, to 1, far above."""

    text: str
    share: float
    strength: float


class Ranked(Answer):
    """A `column`, or the part of it that `name` says. The `strip` shows the target's figure in its buckets."""

    name: str
    column: str
    gain: float
    reason: str
    strip: list[StripBand] = []
    extremes: list[str] = []


class Change(Answer):
    """The columns that enter and leave the selection."""

    enter: list[str]
    leave: list[str]


class SelectionView(Answer):
    """The selection with its reasons.

    `curve` is the coverage after each selected column, without a target. `legend` explains the strips, `last`
    says what the latest automatic step did, and `change` is the difference from the same steps on all
    rows.
    """

    method: str
    methods: list[str]
    selected: list[Ranked]
    candidates: list[Ranked]
    pinned: list[str]
    banned: list[str]
    curve: list[float]
    last: str
    legend: str
    notes: list[str]
    unit: str | None
    change: Change | None


class Suggestion(Change):
    """A distortion. Its rows stand apart in as many `columns`, whose dependence is `after` without them."""

    key: str
    text: str
    size: int
    columns: int
    before: float
    after: float


class RangeView(Answer):
    low: str
    high: str
    includes_high: bool


class SpanView(Answer):
    """A run among the `numbers` of a calendar's cycle, which print as `names`."""

    first: int
    last: int
    numbers: list[int]
    names: Sequence[str]


class ValueView(Answer):
    label: str
    size: int
    chosen: bool


class TagView(Answer):
    label: str
    wanted: bool | None


class EditorView(Answer):
    """One of four editors. Of a column's `total` values, `more` match the search than are listed."""

    range: RangeView | None = None
    span: SpanView | None = None
    tags: list[TagView] | None = None
    values: list[ValueView] | None = None
    total: int = 0
    more: int = 0
    has_missing: bool = False


class ConditionView(Answer):
    aspect: str
    text: str


class FigureView(Answer):
    label: str
    value: str
    remark: str


class Mark(Answer):
    """A figure, its interval and the `usual` figure, as shares of a scale that all lines of a chart have."""

    usual: float
    value: float
    low: float
    high: float


class CurvesView(Answer):
    """What all subgroups' curves share: the axes with the texts of their ends, and the one to compare with.

    The points of every curve are shares of these axes.
    """

    across: str
    up: str
    across_ends: list[str]
    up_ends: list[str]
    usual: list[list[float]]
    usual_name: str


class LineView(Answer):
    """A line of a table of subgroups or segments. `number` is that of the subgroup."""

    number: int | None
    text: str
    size: int
    share: str
    value: str
    interval: str
    mark: Mark | None


class SubgroupView(Answer):
    """A subgroup as edited. `shares` has each target's distribution among its rows."""

    key: str
    text: str
    conditions: list[ConditionView]
    size: int
    figures: list[FigureView]
    edited: bool
    shares: list[list[float]]
    curve: list[list[float]]
    line: LineView


class TargetView(Answer):
    """A target's distribution among the active rows. A numeric one has the `ends` of its histogram."""

    name: str
    labels: list[str]
    shares: list[float]
    ends: list[str] | None


class SubgroupsView(Answer):
    search: SearchForm | None = None
    title: str = ""
    summary: list[str] = []
    unit: str | None = None
    targets: list[TargetView] = []
    subgroups: list[SubgroupView] = []
    segments: list[LineView] = []
    noun: str = ""
    legend: list[str] = []
    notes: list[str] = []
    curves: CurvesView | None = None


class GroupsView(Answer):
    """The values of a column that can be groups, if they are few; and a first `cut`, if it can be cut."""

    values: list[str]
    cut: str | None


class Scope(Answer):
    """Rows that a comparison can be made in."""

    key: str
    text: str


class Step(Answer):
    """A line of the waterfall. `ends` are where it starts, where its mix ends and where its rate ends."""

    cells: list[str]
    scope: str | None
    ends: list[float]


class Waterfall(Answer):
    """`zero`, like the steps' ends, is a share of the axis. The last step is all rows."""

    title: str
    headings: list[str]
    zero: float
    steps: list[Step]
    legend: str


class TableView(Answer):
    """A cell is text, or the length of a bar. With `scopes`, each line's rows can be looked into."""

    title: str
    headings: list[str]
    figures: list[bool]
    lines: list[list[str | float]]
    scopes: list[str]
    legend: str


class ComparisonView(Answer):
    """`path` leads from all active rows to those compared. `is_current` unless rows have changed since."""

    form: CompareForm
    path: list[Scope]
    is_current: bool
    title: str
    sizes: str
    summary: list[str]
    caveat: str
    unit: str | None
    notes: list[str]
    waterfall: Waterfall | None
    tables: list[TableView]


class Picture(Answer):
    """The heat map for one focus. `cells` follows the order of the stripes' columns."""

    stripes: StripesView
    likeness: list[str]
    # As given: validating would copy every count, and write whole numbers as floats.
    cells: list[SerializeAsAny[SkipValidation[list[list[float]]]]]


class Recording(Answer):
    """The answers to all that an offline report can ask."""

    overview: Overview
    partitions: list[PartitionView]
    pictures: list[Picture]
    selection: SelectionView
    suggestions: list[Suggestion] | None
    subgroups: SubgroupsView
    comparison: ComparisonView | None

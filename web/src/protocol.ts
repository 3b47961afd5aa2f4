// Generated from the models in src/striate/workbench by `make protocol`. Do not edit.

export type Request =
  | Poll
  | Cancel
  | ViewQuery
  | ColumnQuery
  | EditorQuery
  | Export
  | Travel
  | Focus
  | Unfilter
  | TakeSuggestion
  | TakeStep
  | SetGoal
  | SetUnit
  | UseSubgroup
  | Open
  | Toggle
  | MoveBoundary
  | Split
  | Merge
  | Reorder
  | Regroup
  | TakeFlexi
  | Reset
  | Retype
  | RestoreSubgroup
  | EditCondition
  | StartSearch
  | StartComparison;
export type RuleUse = "show" | "keep" | "exclude";
export type MoveName = "add" | "remove" | "pin" | "ban" | "release" | "best" | "eliminate" | "run" | "all";
export type Unit = string | false | null;
export type ConditionEdit =
  | "add"
  | "missing"
  | "remove"
  | (Range & {
      chosen?: never;
      first?: never;
      last?: never;
      tag?: never;
      value?: never;
      wanted?: never;
    })
  | (Span & {
      chosen?: never;
      high?: never;
      includes_high?: never;
      low?: never;
      tag?: never;
      value?: never;
      wanted?: never;
    })
  | (Tick & {
      first?: never;
      high?: never;
      includes_high?: never;
      last?: never;
      low?: never;
      tag?: never;
      wanted?: never;
    })
  | (TagChoice & {
      chosen?: never;
      first?: never;
      high?: never;
      includes_high?: never;
      last?: never;
      low?: never;
      value?: never;
    });
export type Direction = "higher" | "lower" | "both";

export interface Protocol {
  request: Request;
  answers: Answers;
  overview: Overview;
  status: Status;
  recording: Recording;
}
export interface Poll {
  ask: "overview" | "progress";
}
/**
 * Stops these pieces of work, and forgets a job among them that has failed.
 */
export interface Cancel {
  ask: "cancel";
  /**
   * @maxItems 20
   */
  tasks: string[];
}
export interface ViewQuery {
  ask: "stripes" | "likeness" | "selection" | "suggestions" | "subgroups" | "aspects" | "comparison";
}
export interface ColumnQuery {
  ask: "cells" | "partition" | "groups";
  column: string;
}
export interface EditorQuery {
  ask: "editor";
  subgroup: string;
  aspect: string;
  /**
   * @default ""
   */
  search?: string;
}
export interface Export {
  ask: "export";
  what: "analysis" | "csv" | "parquet" | "rules" | "sql" | "python" | "report";
  /**
   * @default "duckdb"
   */
  dialect?: "duckdb" | "sqlite" | "postgres" | "mysql" | "tsql" | "bigquery" | "snowflake" | "spark";
}
export interface Travel {
  /**
   * @default null
   */
  origin?: Origin | null;
  ask: "undo" | "redo";
}
/**
 * The window that sends an action, the action's number there, and the revision that the user saw.
 */
export interface Origin {
  window: string;
  number: number;
  revision: number;
}
/**
 * Without a column it keeps the focus. A report takes that for the way back to its rule.
 */
export interface Focus {
  /**
   * @default null
   */
  origin?: Origin | null;
  ask: "focus";
  column: string | null;
}
export interface Unfilter {
  /**
   * @default null
   */
  origin?: Origin | null;
  ask: "unfilter";
  key: string;
}
export interface TakeSuggestion {
  /**
   * @default null
   */
  origin?: Origin | null;
  ask: "suggestion";
  key: string;
  use: RuleUse;
}
export interface TakeStep {
  /**
   * @default null
   */
  origin?: Origin | null;
  ask: "step";
  move: MoveName | "clear";
  /**
   * @default null
   */
  column?: string | null;
}
export interface SetGoal {
  /**
   * @default null
   */
  origin?: Origin | null;
  ask: "goal";
  target: string | null;
  method: string | null;
}
/**
 * It holds at once for the stripes and the selection, and for all that is asked from now on.
 */
export interface SetUnit {
  /**
   * @default null
   */
  origin?: Origin | null;
  ask: "unit";
  unit: Unit;
}
export interface UseSubgroup {
  /**
   * @default null
   */
  origin?: Origin | null;
  ask: "subgroup";
  subgroup: string;
  use: RuleUse;
}
/**
 * Goes on with a saved analysis. `text` is the content of its file.
 */
export interface Open {
  /**
   * @default null
   */
  origin?: Origin | null;
  ask: "open";
  text: string;
}
/**
 * Switches a bucket's rows off or on. Without a column, the buckets are the stripes of the focus.
 */
export interface Toggle {
  /**
   * @default null
   */
  origin?: Origin | null;
  ask: "toggle";
  column: string | null;
  bucket: string;
  off: boolean;
}
/**
 * Moves the boundary that is `at` one value to another.
 */
export interface MoveBoundary {
  /**
   * @default null
   */
  origin?: Origin | null;
  column: string;
  ask: "boundary";
  at: string;
  value: string;
}
export interface Split {
  /**
   * @default null
   */
  origin?: Origin | null;
  column: string;
  ask: "split";
  bucket: string;
}
export interface Merge {
  /**
   * @default null
   */
  origin?: Origin | null;
  column: string;
  ask: "merge";
  bucket: string;
  to: string;
}
export interface Reorder {
  /**
   * @default null
   */
  origin?: Origin | null;
  column: string;
  ask: "reorder";
  bucket: string;
  to: string;
}
/**
 * Without `to`, or beyond the last bucket, the value gets a new one.
 */
export interface Regroup {
  /**
   * @default null
   */
  origin?: Origin | null;
  column: string;
  ask: "regroup";
  value: string;
  to: string | null;
}
export interface TakeFlexi {
  /**
   * @default null
   */
  origin?: Origin | null;
  column: string;
  ask: "flexi";
  target: string;
}
/**
 * Back to the column's first type and buckets, none of them deleted.
 */
export interface Reset {
  /**
   * @default null
   */
  origin?: Origin | null;
  ask: "reset";
  column: string;
}
export interface Retype {
  /**
   * @default null
   */
  origin?: Origin | null;
  ask: "retype";
  column: string;
  kind: "numeric" | "date" | "boolean" | "ordinal" | "nominal";
}
export interface RestoreSubgroup {
  /**
   * @default null
   */
  origin?: Origin | null;
  ask: "restore";
  subgroup: string;
}
export interface EditCondition {
  /**
   * @default null
   */
  origin?: Origin | null;
  ask: "condition";
  subgroup: string;
  aspect: string;
  edit: ConditionEdit;
}
/**
 * The ends of an interval as typed. One that is blank is open.
 */
export interface Range {
  low: string;
  high: string;
  includes_high: boolean;
}
/**
 * A run of weekdays, hours, months or days, which may wrap around.
 */
export interface Span {
  first: number;
  last: number;
}
export interface Tick {
  value: string;
  chosen: boolean;
}
/**
 * Whether rows must have the tag or lack it. With null, either will do.
 */
export interface TagChoice {
  tag: string;
  wanted: boolean | null;
}
export interface StartSearch {
  /**
   * @default null
   */
  origin?: Origin | null;
  form: SearchForm;
  ask: "search";
}
/**
 * What to search for.
 */
export interface SearchForm {
  /**
   * @maxItems 1000
   * @default []
   */
  drop_columns: string[];
  /**
   * @minItems 1
   * @maxItems 1000
   */
  targets: string[];
  /**
   * @default null
   */
  positive: string | null;
  /**
   * @default 3
   */
  depth: number;
  /**
   * @default 10
   */
  top: number;
  /**
   * @default null
   */
  min_size: number | null;
  /**
   * @default null
   */
  direction: Direction | null;
  /**
   * @default null
   */
  per: string | null;
  /**
   * @default null
   */
  event: string | null;
  /**
   * @default null
   */
  slope: string | null;
  /**
   * @default null
   */
  prediction: string | null;
  /**
   * @default null
   */
  loss: string | null;
  /**
   * @default null
   */
  threshold: number | null;
  /**
   * @default null
   */
  baseline: string | null;
}
/**
 * Within the rows of a `scope` of the last comparison, or else in all active rows.
 */
export interface StartComparison {
  /**
   * @default null
   */
  origin?: Origin | null;
  form: CompareForm;
  ask: "compare";
  /**
   * @default null
   */
  scope?: string | null;
}
/**
 * Two `groups` of the column `by`, or its rows below a `cut` and from there on.
 */
export interface CompareForm {
  /**
   * @maxItems 1000
   * @default []
   */
  drop_columns: string[];
  by: string;
  /**
   * @default null
   */
  groups: string[] | null;
  /**
   * @default null
   */
  cut: string | null;
  /**
   * @default null
   */
  target: string | null;
  /**
   * @default null
   */
  positive: string | null;
  /**
   * @default null
   */
  per: string | null;
  /**
   * @default null
   */
  event: string | null;
  /**
   * @default false
   */
  total: boolean;
}
/**
 * The answer to each query.
 */
export interface Answers {
  stripes: StripesView;
  likeness: string[];
  cells: number[][];
  partition: PartitionView;
  selection: SelectionView;
  suggestions: Suggestion[];
  subgroups: SubgroupsView;
  aspects: Offer[];
  editor: EditorView;
  groups: GroupsView;
  comparison: ComparisonView | null;
}
export interface StripesView {
  focus: string | null;
  stripes: Bucket[];
  columns: HeatmapColumn[];
}
/**
 * A bucket or stripe. `size` counts its active rows, and `total` its rows before any were switched off.
 *
 * `deleted` counts those that went off with a bucket of this column. If all did, it is `off`.
 */
export interface Bucket {
  key: string;
  label: string;
  text: string;
  size: number;
  total: number;
  deleted: number;
  off: boolean;
}
/**
 * A column's Cramér's V with the focus as `strength`, and its effect size and χ² in each stripe.
 */
export interface HeatmapColumn {
  name: string;
  strength: number;
  effects: number[];
  chi2: number[];
}
/**
 * A column's buckets, and the `kinds` that it can be given.
 */
export interface PartitionView {
  name: string;
  kind: "numeric" | "date" | "boolean" | "ordinal" | "nominal";
  kinds: ("numeric" | "date" | "boolean" | "ordinal" | "nominal")[];
  edited: boolean;
  buckets: PartitionBucket[];
}
export interface PartitionBucket {
  key: string;
  label: string;
  text: string;
  size: number;
  total: number;
  deleted: number;
  off: boolean;
  missing: boolean;
  parts: Part[];
}
/**
 * A value of a nominal or ordinal column, or a fine bin of a numeric one, labelled by its lower edge.
 */
export interface Part {
  code: number;
  label: string;
  size: number;
}
/**
 * The selection with its reasons.
 *
 * `curve` is the coverage after each selected column, without a target. `legend` explains the strips, `last`
 * says what the latest automatic step did, and `change` is the difference from the same steps on all
 * rows.
 */
export interface SelectionView {
  method: string;
  methods: string[];
  selected: Ranked[];
  candidates: Ranked[];
  pinned: string[];
  banned: string[];
  curve: number[];
  last: string;
  legend: string;
  notes: string[];
  unit: string | null;
  change: Change | null;
}
/**
 * A `column`, or the part of it that `name` says. The `strip` shows the target's figure in its buckets.
 */
export interface Ranked {
  name: string;
  column: string;
  gain: number;
  reason: string;
  /**
   * @default []
   */
  strip: StripBand[];
  /**
   * @default []
   */
  extremes: string[];
}
/**
 * A bucket's share of the rows. `strength` runs from -1, far below the overall figure, to 1, far above.
 */
export interface StripBand {
  text: string;
  share: number;
  strength: number;
}
/**
 * The columns that enter and leave the selection.
 */
export interface Change {
  enter: string[];
  leave: string[];
}
/**
 * A distortion. Its rows stand apart in as many `columns`, whose dependence is `after` without them.
 */
export interface Suggestion {
  enter: string[];
  leave: string[];
  key: string;
  text: string;
  size: number;
  columns: number;
  before: number;
  after: number;
}
export interface SubgroupsView {
  /**
   * @default null
   */
  search: SearchForm | null;
  /**
   * @default ""
   */
  title: string;
  /**
   * @default []
   */
  summary: string[];
  /**
   * @default null
   */
  unit: string | null;
  /**
   * @default []
   */
  targets: TargetView[];
  /**
   * @default []
   */
  subgroups: SubgroupView[];
  /**
   * @default []
   */
  segments: LineView[];
  /**
   * @default ""
   */
  noun: string;
  /**
   * @default []
   */
  legend: string[];
  /**
   * @default []
   */
  notes: string[];
  /**
   * @default null
   */
  curves: CurvesView | null;
}
/**
 * A target's distribution among the active rows. A numeric one has the `ends` of its histogram.
 */
export interface TargetView {
  name: string;
  labels: string[];
  shares: number[];
  ends: string[] | null;
}
/**
 * A subgroup as edited. `shares` has each target's distribution among its rows.
 */
export interface SubgroupView {
  key: string;
  text: string;
  conditions: ConditionView[];
  size: number;
  figures: FigureView[];
  edited: boolean;
  shares: number[][];
  curve: number[][];
  line: LineView;
}
export interface ConditionView {
  aspect: string;
  text: string;
}
export interface FigureView {
  label: string;
  value: string;
  remark: string;
}
/**
 * A line of a table of subgroups or segments. `number` is that of the subgroup.
 */
export interface LineView {
  number: number | null;
  text: string;
  size: number;
  share: string;
  value: string;
  interval: string;
  mark: Mark | null;
}
/**
 * A figure, its interval and the `usual` figure, as shares of a scale that all lines of a chart have.
 */
export interface Mark {
  usual: number;
  value: number;
  low: number;
  high: number;
}
/**
 * What all subgroups' curves share: the axes with the texts of their ends, and the one to compare with.
 *
 * The points of every curve are shares of these axes.
 */
export interface CurvesView {
  across: string;
  up: string;
  across_ends: string[];
  up_ends: string[];
  usual: number[][];
  usual_name: string;
}
export interface Offer {
  name: string;
  kind: string;
}
/**
 * One of four editors. Of a column's `total` values, `more` match the search than are listed.
 */
export interface EditorView {
  /**
   * @default null
   */
  range: RangeView | null;
  /**
   * @default null
   */
  span: SpanView | null;
  /**
   * @default null
   */
  tags: TagView[] | null;
  /**
   * @default null
   */
  values: ValueView[] | null;
  /**
   * @default 0
   */
  total: number;
  /**
   * @default 0
   */
  more: number;
  /**
   * @default false
   */
  has_missing: boolean;
}
export interface RangeView {
  low: string;
  high: string;
  includes_high: boolean;
}
/**
 * A run among the `numbers` of a calendar's cycle, which print as `names`.
 */
export interface SpanView {
  first: number;
  last: number;
  numbers: number[];
  names: string[];
}
export interface TagView {
  label: string;
  wanted: boolean | null;
}
export interface ValueView {
  label: string;
  size: number;
  chosen: boolean;
}
/**
 * The values of a column that can be groups, if they are few; and a first `cut`, if it can be cut.
 */
export interface GroupsView {
  values: string[];
  cut: string | null;
}
/**
 * `path` leads from all active rows to those compared. `is_current` unless rows have changed since.
 */
export interface ComparisonView {
  form: CompareForm;
  path: Scope[];
  is_current: boolean;
  title: string;
  sizes: string;
  summary: string[];
  caveat: string;
  unit: string | null;
  notes: string[];
  waterfall: Waterfall | null;
  tables: TableView[];
}
/**
 * Rows that a comparison can be made in.
 */
export interface Scope {
  key: string;
  text: string;
}
/**
 * `zero`, like the steps' ends, is a share of the axis. The last step is all rows.
 */
export interface Waterfall {
  title: string;
  headings: string[];
  zero: number;
  steps: Step[];
  legend: string;
}
/**
 * A line of the waterfall. `ends` are where it starts, where its mix ends and where its rate ends.
 */
export interface Step {
  cells: string[];
  scope: string | null;
  ends: number[];
}
/**
 * A cell is text, or the length of a bar. With `scopes`, each line's rows can be looked into.
 */
export interface TableView {
  title: string;
  headings: string[];
  figures: boolean[];
  lines: (string | number)[][];
  scopes: string[];
  legend: string;
}
/**
 * What the page needs before all else, and after every change.
 *
 * `focus` is null while a rule is shown as a stripe. A query's answer holds for as long as its entry in
 * `stamps` stays the same. `undo` and `redo` name what they would change. `spare` are the columns of ids, which
 * only a unit can be, and `has_no_unit` says that the user chose none.
 * Only a report has `foci`, the columns that can be its focus.
 */
export interface Overview {
  name: string;
  rows: number;
  active: number;
  columns: ColumnView[];
  notes: string[];
  spare: string[];
  has_no_unit: boolean;
  focus: string | null;
  focus_text: string;
  target: string | null;
  filters: FilterView[];
  stamps: {
    [k: string]: string;
  };
  /**
   * @default null
   */
  undo: string | null;
  /**
   * @default null
   */
  redo: string | null;
  /**
   * @default 0
   */
  revision: number;
  /**
   * @default null
   */
  saved_to: string | null;
  /**
   * @default null
   */
  save_problem: string | null;
  /**
   * @default null
   */
  search: SearchJob | null;
  /**
   * @default null
   */
  compare: CompareJob | null;
  /**
   * @default null
   */
  foci: string[] | null;
}
export interface ColumnView {
  name: string;
  kind: "numeric" | "date" | "boolean" | "ordinal" | "nominal";
}
export interface FilterView {
  key: string;
  text: string;
  keep: boolean;
}
/**
 * A search that is running, or that failed.
 */
export interface SearchJob {
  form: SearchForm;
  running: boolean;
  failure: string | null;
}
export interface CompareJob {
  form: CompareForm;
  running: boolean;
  failure: string | null;
}
/**
 * The work that is under way.
 */
export interface Status {
  tasks: Progress[];
  revision: number;
}
export interface Progress {
  task: string;
  stage: string;
  done: number;
  total: number;
}
/**
 * The answers to all that an offline report can ask.
 */
export interface Recording {
  overview: Overview;
  partitions: PartitionView[];
  pictures: Picture[];
  selection: SelectionView;
  suggestions: Suggestion[] | null;
  subgroups: SubgroupsView;
  comparison: ComparisonView | null;
}
/**
 * The heat map for one focus. `cells` follows the order of the stripes' columns.
 */
export interface Picture {
  stripes: StripesView;
  likeness: string[];
  cells: number[][][];
}

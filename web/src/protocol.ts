// Generated from the models in src/striate/workbench by `make protocol`. Do not edit.

export type Request =
  | Control
  | Poll
  | ViewQuery
  | ColumnQuery
  | StartSearch
  | Export
  | Focus
  | Toggle
  | Unfilter
  | TakeSuggestion
  | MoveBoundary
  | Split
  | Merge
  | Reorder
  | Regroup
  | TakeFlexi
  | Reset
  | Retype
  | TakeStep
  | SetGoal
  | UseSubgroup
  | RestoreSubgroup
  | EditCondition
  | Open;
export type Direction = "higher" | "lower" | "both";
export type RuleUse = "show" | "keep" | "exclude";
export type MoveName = "add" | "remove" | "pin" | "ban" | "release" | "best" | "eliminate" | "run" | "all";

export interface Protocol {
  request: Request;
  answers: Answers;
  overview: Overview;
  status: Status;
  recording: Recording;
}
export interface Control {
  ask: "overview" | "undo" | "redo" | "cancel";
}
export interface Poll {
  ask: "progress";
}
export interface ViewQuery {
  ask: "stripes" | "likeness" | "selection" | "suggestions" | "subgroups";
}
export interface ColumnQuery {
  ask: "cells" | "partition";
  column: string;
}
export interface StartSearch {
  ask: "search";
  search: SearchForm;
}
/**
 * What to search for. `positive` is the index of the class of interest among the one target's values.
 */
export interface SearchForm {
  /**
   * @minItems 1
   * @maxItems 1000
   */
  targets: string[];
  /**
   * @default null
   */
  positive: number | null;
  /**
   * @default 3
   */
  depth: number;
  /**
   * @default 10
   */
  top: number;
  /**
   * @default 0.01
   */
  min_size: number;
  /**
   * @default null
   */
  direction: Direction | null;
}
export interface Export {
  ask: "export";
  what: "analysis" | "csv" | "parquet" | "rules" | "sql" | "python" | "report";
}
export interface Focus {
  ask: "focus";
  column: string;
}
/**
 * Switches a bucket's rows off or on. Without a column, the buckets are the stripes of the focus.
 */
export interface Toggle {
  ask: "toggle";
  column: string | null;
  bucket: number;
}
export interface Unfilter {
  ask: "unfilter";
  key: string;
}
export interface TakeSuggestion {
  ask: "suggestion";
  key: string;
  use: RuleUse;
}
/**
 * Moves the boundary below the bucket.
 */
export interface MoveBoundary {
  column: string;
  ask: "boundary";
  bucket: number;
  value: string;
}
export interface Split {
  column: string;
  ask: "split";
  bucket: number;
}
export interface Merge {
  column: string;
  ask: "merge";
  bucket: number;
  to: number;
}
export interface Reorder {
  column: string;
  ask: "reorder";
  bucket: number;
  to: number;
}
export interface Regroup {
  column: string;
  ask: "regroup";
  code: number;
  to: number | null;
}
export interface TakeFlexi {
  column: string;
  ask: "flexi";
  target: string;
}
/**
 * Back to the column's first type and buckets.
 */
export interface Reset {
  ask: "reset";
  column: string;
}
export interface Retype {
  ask: "retype";
  column: string;
  kind: "numeric" | "date" | "boolean" | "ordinal" | "nominal";
}
export interface TakeStep {
  ask: "step";
  move: MoveName | "clear";
  /**
   * @default null
   */
  column?: string | null;
}
export interface SetGoal {
  ask: "goal";
  target: string | null;
  method: string | null;
}
export interface UseSubgroup {
  ask: "subgroup";
  subgroup: number;
  use: RuleUse;
}
export interface RestoreSubgroup {
  ask: "restore";
  subgroup: number;
}
export interface EditCondition {
  ask: "condition";
  subgroup: number;
  column: string;
  edit:
    | "present"
    | "missing"
    | "remove"
    | (Range & {
        codes?: never;
      })
    | (Codes & {
        high?: never;
        low?: never;
      });
}
/**
 * The ends of an interval as typed. One that is blank is open.
 */
export interface Range {
  low: string;
  high: string;
}
export interface Codes {
  /**
   * @maxItems 256
   */
  codes: number[];
}
/**
 * Goes on with a saved analysis. `text` is the content of its file.
 */
export interface Open {
  ask: "open";
  text: string;
}
/**
 * The answer to each query.
 */
export interface Answers {
  stripes: StripesView;
  likeness: string[];
  selection: SelectionView;
  suggestions: Suggestion[];
  subgroups: SubgroupsView;
  cells: number[][];
  partition: PartitionView;
}
export interface StripesView {
  focus: string | null;
  stripes: Bucket[];
  columns: HeatmapColumn[];
}
/**
 * A bucket or stripe. `size` counts its active rows, and `total` its rows before any were switched off.
 */
export interface Bucket {
  label: string;
  text: string;
  size: number;
  total: number;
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
 * The selection with its reasons.
 *
 * `curve` is the score after each selected column, `last` says what the latest automatic step did, and
 * `change` is the difference from the same steps on all rows.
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
  change: Change | null;
}
export interface Ranked {
  name: string;
  gain: number;
  reason: string;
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
   * @default []
   */
  targets: TargetView[];
  /**
   * @default []
   */
  subgroups: SubgroupView[];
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
  text: string;
  conditions: ConditionView[];
  size: number;
  figures: FigureView[];
  edited: boolean;
  shares: number[][];
}
/**
 * A condition with what its editor needs: a `range` or `values`, or in a report neither.
 */
export interface ConditionView {
  column: string;
  text: string;
  has_missing: boolean;
  /**
   * @default null
   */
  range: RangeView | null;
  /**
   * @default null
   */
  values: ValueView[] | null;
}
export interface RangeView {
  low: string;
  high: string;
  sign: "<" | "≤";
}
export interface ValueView {
  code: number;
  label: string;
  size: number;
  chosen: boolean;
}
export interface FigureView {
  label: string;
  value: string;
  remark: string;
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
  label: string;
  text: string;
  size: number;
  total: number;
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
 * What the page needs before all else, and after every change.
 *
 * `focus` is null while a rule is shown as a stripe. A query's answer holds for as long as its entry in
 * `stamps` stays the same. `undo` and `redo` name what they would change, and `failure` says why the last
 * search failed. Only a report has `foci`, the columns that can be its focus.
 */
export interface Overview {
  name: string;
  rows: number;
  active: number;
  columns: ColumnView[];
  notes: string[];
  focus: string | null;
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
   * @default false
   */
  searching: boolean;
  /**
   * @default null
   */
  failure: string | null;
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
 * The work that is under way.
 */
export interface Status {
  tasks: Progress[];
  searching: boolean;
  failure: string | null;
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
  suggestions: Suggestion[];
  subgroups: SubgroupsView;
}
/**
 * The heat map for one focus. `cells` follows the order of the stripes' columns.
 */
export interface Picture {
  stripes: StripesView;
  likeness: string[];
  cells: number[][][];
}

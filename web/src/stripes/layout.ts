// Where each stripe and column of the heat map lies, in pixels from the corner of its cells.

import type { Bucket, HeatmapColumn, StripesView } from "../protocol";
import type { Store } from "../store";
import { clamp, matches, sum } from "../ui/format";
import { textWidth } from "../ui/measure";

export const MIN_STRIPE = 19;
export const NAME_ANGLE = 55;
export const MARK_ROW = 22;
export const SHARE_WIDTH = 50;
const MAX_NAME = 150;
const COLUMN_WIDTHS = [18, 96] as const;

export interface Band extends Bucket {
  top: number;
  height: number;
}

export interface Layout {
  focus: string | null;
  columns: HeatmapColumn[];
  bands: Band[];
  columnWidth: number;
  labelWidth: number;
  nameWidth: number;
  headHeight: number;
  /** Room on the right, into which the last names lean. */
  overhang: number;
  height: number;
}

/** The columns that match the search, in the order that the user chose. */
export function arrange(store: Store, stripes: StripesView, selected: string[]): HeatmapColumn[] {
  const { order, search } = store.preferences;
  const found = stripes.columns.filter(({ name }) => matches(name, search));
  if (order === "table") return found;
  if (order === "name") return found.sort((one, other) => byName(one.name, other.name));
  const leading =
    order === "likeness" ? store.read({ ask: "likeness" }).value : order === "selected" && selected;
  const ranks = new Map((leading || []).map((name, index, all) => [name, index - all.length]));
  const rank = ({ name }: HeatmapColumn) => ranks.get(name) ?? 0;
  return found.sort((one, other) => rank(one) - rank(other) || other.strength - one.strength);
}

const byName = new Intl.Collator("en", { numeric: true }).compare;

export function layOut(
  stripes: StripesView,
  columns: HeatmapColumn[],
  width: number,
  height: number,
): Layout {
  const longest = columns.toSorted((one, other) => other.name.length - one.name.length).slice(0, 30);
  const nameWidth = clamp(Math.max(...longest.map(({ name }) => textWidth(name))) + 12, 48, MAX_NAME);
  const angle = (NAME_ANGLE * Math.PI) / 180;
  const headHeight = Math.round(nameWidth * Math.sin(angle)) + MARK_ROW + 14;
  const overhang = Math.round(nameWidth * Math.cos(angle));
  const labels = Math.max(
    textWidth(stripes.focus ?? "") + 10,
    ...stripes.stripes.map(({ label }) => textWidth(label)),
  );
  const labelWidth = Math.round(clamp(labels + SHARE_WIDTH + 12, 140, Math.max(140, width / 3)));
  const columnWidth = clamp((width - labelWidth - overhang) / columns.length, ...COLUMN_WIDTHS);

  // A stripe that is off keeps its height, so that a second click finds it in the same place.
  const sizes = stripes.stripes.map(({ off, size, total }) => (off ? total : size));
  let top = 0;
  const bands = stripeHeights(sizes, height - headHeight).map((own, index) => {
    top += own;
    return { ...(stripes.stripes[index] as Bucket), top: top - own, height: own };
  });
  return {
    focus: stripes.focus,
    columns,
    bands,
    columnWidth,
    labelWidth,
    nameWidth,
    headHeight,
    overhang,
    height: top,
  };
}

/** In proportion to their sizes, except that none is too thin to read and click. */
function stripeHeights(sizes: number[], room: number): number[] {
  let free = Math.max(room, 1.25 * MIN_STRIPE * sizes.length);
  let rows = sum(sizes);
  for (const size of sizes.toSorted((one, other) => one - other)) {
    if (size * free > MIN_STRIPE * rows) break;
    free -= MIN_STRIPE;
    rows -= size;
  }
  return sizes.map((size) => Math.max(MIN_STRIPE, Math.floor((size * free) / (rows || 1))));
}

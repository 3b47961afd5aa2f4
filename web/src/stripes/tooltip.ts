import type { HeatmapColumn } from "../protocol";
import type { Store } from "../store";
import { comparisonKey, comparisonList } from "../ui/comparison";
import { h } from "../ui/dom";
import { clamp, count, countOf, percent, shares, sum } from "../ui/format";
import type { Cursor } from "../uiState";
import type { Layout } from "./layout";
import { whatDiffers } from "./sentence";

const STRONG = 0.3;
const MAX_LINES = 16;

export function tooltip(store: Store, layout: Layout, cursor: Cursor) {
  const band = layout.bands[cursor.stripe];
  if (!band) return null;
  const index = layout.columns.findIndex(({ name }) => name === cursor.column);
  const column = layout.columns[index];
  const strong = layout.columns.filter(({ effects }) => (effects[cursor.stripe] ?? 0) >= STRONG).length;
  const action = band.off
    ? "Click to switch these rows on."
    : band.size
      ? "Click to switch these rows off."
      : "Other rules switch these rows off.";

  // Beside the cell, on the side with more room.
  const position = (element: HTMLElement) => {
    const { frame } = store.ui;
    const [x, width] = column
      ? [layout.labelWidth + index * layout.columnWidth - frame.left, layout.columnWidth]
      : [layout.labelWidth, 0];
    const left =
      x + width + element.offsetWidth + 10 < frame.width ? x + width + 10 : x - element.offsetWidth - 10;
    const middle = layout.headHeight + band.top + band.height / 2 - frame.top;
    const top = clamp(middle - element.offsetHeight / 2, 0, frame.height - element.offsetHeight);
    element.style.cssText = `left:${Math.max(left, 0)}px;top:${top}px`;
  };
  return h(
    ".tooltip",
    { role: "tooltip", "aria-live": "polite", after: position },
    h("h3", {}, band.text),
    h(
      "p.quiet",
      {},
      band.size
        ? `${countOf(band.size, "row")}, ${percent(band.size / store.overview.active)} of the active ones`
        : countOf(band.total, "row"),
    ),
    !band.off && band.deleted > 0 && h("p", {}, `${countOf(band.deleted, "more row")} are switched off.`),
    band.size > 0 &&
      (column
        ? detail(store, column, cursor.stripe)
        : h(
            "p",
            {},
            `These rows stand out in ${count(strong)} of ${countOf(layout.columns.length, "column")}.`,
          )),
    store.canEdit && h("p.action", {}, action),
  );
}

function detail(store: Store, column: HeatmapColumn, stripe: number) {
  const cells = store.read({ ask: "cells", column: column.name });
  const partition = store.read({ ask: "partition", column: column.name });
  if (
    store.read({ ask: "stripes" }).isStale ||
    !cells.value ||
    !partition.value ||
    cells.isStale ||
    partition.isStale
  )
    return h("p.quiet", {}, cells.error ?? "Counting…");
  const { buckets } = partition.value;
  const own = shares(cells.value[stripe] ?? []);
  const all = shares(buckets.map((_, index) => sum(cells.value?.map((row) => row[index] ?? 0) ?? [])));
  const [effect = 0, chi2 = 0] = [column.effects[stripe], column.chi2[stripe]];
  return [
    h("p.sentence", {}, whatDiffers(column.name, buckets, own, all, effect)),
    comparisonList(
      buckets.map(({ label }) => label),
      own,
      all,
      MAX_LINES,
    ),
    comparisonKey("This stripe"),
    h(
      "p.quiet",
      {},
      `Effect ${effect.toFixed(2)} of 1 · adds ${chi2 < 100 ? chi2.toFixed(1) : count(chi2)} to χ²`,
    ),
  ];
}

// The bar that says which rows count, with a chip for each rule that switches some off.
import type { Store } from "../store";
import { chip, meter } from "../ui/controls";
import { h } from "../ui/dom";
import { count, countOf } from "../ui/format";
import { notesButton } from "../ui/popover";

export function rowsBar(store: Store) {
  const { rows, active, columns, filters, notes } = store.overview;
  const chips = filters.map(({ key, text, keep }) =>
    chip(
      [h("b", {}, keep ? "Only " : "Off "), text],
      text,
      store.canEdit && [`Remove: ${text}`, () => store.send({ ask: "unfilter", key })],
      { class: "filter" },
    ),
  );
  const hint = store.canEdit
    ? store.preferences.tab === "stripes" && "Click a stripe to switch its rows off."
    : "A report: it holds counts, and no rows.";
  return h(
    ".rows-bar",
    {},
    meter(active / rows),
    h(
      "span.tally",
      { role: "status" },
      h("b", {}, count(active)),
      active < rows ? ` of ${countOf(rows, "row")}` : " rows",
      ` · ${countOf(columns.length, "column")}`,
    ),
    h(".chips", {}, chips.length ? chips : h("span.quiet", {}, hint)),
    notesButton(store, "notes", notes),
  );
}

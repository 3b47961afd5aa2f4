// What a report opens on, and what it prints.
import { table, waterfall } from "../compare/tables";
import { answer } from "../compare/view";
import type { Preferences } from "../preferences";
import type { ComparisonView, Ranked, SelectionView, SubgroupsView, Suggestion } from "../protocol";
import { distortionText } from "../selection/suggestions";
import type { Store } from "../store";
import { wholePicture } from "../stripes/picture";
import { segments, subgroupCards } from "../subgroups/view";
import { unitLine } from "../ui/asking";
import { directionKey, directionStrip, lineTable } from "../ui/charts";
import { button } from "../ui/controls";
import { type Child, h } from "../ui/dom";
import { count, countOf, percent } from "../ui/format";

const [MAX_LINES, MAX_NAMES, MAX_PRINTED_COLUMNS] = [5, 12, 40];

export const summaryView = (store: Store) => h(".cards", {}, h("article.summary", {}, findings(store)));

function findings(store: Store): Child {
  const { name, rows, active, columns, filters } = store.overview;
  const part = (title: string, tab: Preferences["tab"], more: string, ...content: Child[]) =>
    h(
      "section",
      { "aria-label": title },
      h(
        ".panel-head",
        {},
        h("h2", {}, title),
        button(more, () => store.prefer({ tab }), { class: "plain" }),
      ),
      content,
    );
  const found = store.read({ ask: "subgroups" }).value;
  const selection = store.read({ ask: "selection" }).value;
  const compared = store.read({ ask: "comparison" }).value;
  const suggestions = store.read({ ask: "suggestions" }).value ?? [];
  const rules = filters.map(({ keep, text }) => `${keep ? "only" : "without"} ${text}`).join("; ");
  return [
    h("h1", {}, name),
    h(
      "p.quiet",
      {},
      active < rows && `${count(active)} of `,
      `${countOf(rows, "row")} and ${countOf(columns.length, "column")}`,
      rules ? `: ${rules}.` : ".",
    ),
    compared && part(compared.title, "compare", "The comparison", comparison(compared)),
    found?.search && part(found.title, "subgroups", "All subgroups", subgroups(store, found)),
    selection && part("The columns that matter", "stripes", "The stripes", selected(store, selection)),
    suggestions.length > 0 &&
      part("Rows that distort the selection", "stripes", "The stripes", distortions(store, suggestions)),
  ];
}

const comparison = (compared: ComparisonView, { path, is_current, waterfall: steps } = compared): Child => [
  path.length > 1 &&
    h(
      "p.quiet",
      {},
      `Within: ${path
        .slice(1)
        .map(({ text }) => text)
        .join(" › ")}.`,
    ),
  !is_current && h("p.quiet", {}, "This was made on other rows than the rest of the report."),
  answer(compared),
  steps && waterfall(steps, null),
];

function subgroups(store: Store, found: SubgroupsView): Child {
  const lines = found.subgroups.slice(0, MAX_LINES).map(({ line }) => line);
  const rest = found.subgroups.length - lines.length;
  return [
    h("p", {}, found.summary.join(" "), rest > 0 && ` These are the first ${lines.length}.`),
    lines.length > 0 && lineTable("Subgroups", found.noun, lines),
    unitLine(store, found.unit),
  ];
}

function selected(
  { overview: { target, columns } }: Store,
  { selected: all, curve, legend, notes }: SelectionView,
): Child {
  if (!all.length) return h("p", {}, "No column is selected.");
  const tally = `${count(new Set(all.map(({ column }) => column)).size)} of ${countOf(columns.length - Number(target !== null), "column")}`;
  const purpose =
    target === null ? `stand for all, with a coverage of ${percent(curve.at(-1) ?? 0)}` : `explain ${target}`;
  const shown = all.slice(0, legend ? MAX_LINES : MAX_NAMES);
  const rest =
    all.length > shown.length && h("span.quiet", {}, `and ${count(all.length - shown.length)} more`);
  const line = ({ name, strip, extremes }: Ranked) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, name),
      h("td.drawn", {}, directionStrip(strip, extremes)),
      h("td", {}, extremes.join("; ")),
    );
  return [
    h("p", {}, `${tally} are selected to ${purpose}. `, legend),
    legend
      ? [
          h("table.lines", { "aria-label": "Selected columns" }, h("tbody", {}, shown.map(line))),
          h(".foot", {}, rest, directionKey()),
        ]
      : h(
          "p.names",
          {},
          shown.map(({ name }) => h("span.tag.clip", {}, name)),
          rest,
        ),
    notes.map((note) => h("p.quiet", {}, note)),
  ];
}

const distortions = (store: Store, suggestions: Suggestion[]) =>
  suggestions.map((suggestion) => h("p", {}, distortionText(store, suggestion)));

/** The summary, and then all that the tabs hold but the buckets. */
export function printed(store: Store) {
  const found = store.read({ ask: "subgroups" }).value;
  const compared = store.read({ ask: "comparison" }).value;
  const stripes = store.read({ ask: "stripes" }).value;
  const names = store.read({ ask: "selection" }).value?.selected.map(({ column }) => column) ?? [];
  const strongest = stripes?.columns.toSorted((one, other) => other.strength - one.strength) ?? [];
  const part = (title: string, ...content: Child[]) => h("section", {}, h("h2", {}, title), content);
  const notes = [...store.overview.notes, ...new Set([...(compared?.notes ?? []), ...(found?.notes ?? [])])];
  return h(
    "article.summary",
    {},
    findings(store),
    compared?.tables.map((own) => table(own, null)),
    found &&
      found.subgroups.length > 0 && [
        part("Segments", segments(found)),
        part("Subgroups", subgroupCards(store, found)),
      ],
    stripes &&
      part(
        strongest.length > MAX_PRINTED_COLUMNS
          ? `Stripes of the ${MAX_PRINTED_COLUMNS} strongest columns`
          : "Stripes",
        wholePicture(store, stripes, strongest.slice(0, MAX_PRINTED_COLUMNS), names),
      ),
    notes.length > 0 &&
      part(
        "Notes",
        notes.map((note) => h("p", {}, note)),
      ),
  );
}

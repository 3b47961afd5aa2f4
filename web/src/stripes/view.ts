// The Dependency View.
import type { Preferences } from "../preferences";
import { stopped } from "../shell/status";
import type { Store } from "../store";
import { blank, choice, field, searchBox } from "../ui/controls";
import { h } from "../ui/dom";
import { count } from "../ui/format";
import { columnPicker, item } from "../ui/popover";
import { focusOn, selectedNames } from "./actions";
import { ramp, selectedSign, targetSign } from "./drawing";
import { heatMap } from "./heatmap";
import { arrange, type Layout, layOut } from "./layout";

const ORDERS: [Preferences["order"], string][] = [
  ["dependence", "Strongest first"],
  ["likeness", "Similar together"],
  ["selected", "Selected first"],
  ["table", "As in the table"],
  ["name", "By name"],
];

const HOW_TO_READ =
  "A strong cell means that its column differs there; many of them mark rows unlike the rest.";
// A stripe is compared with all other rows. One has none, and two make the same comparison.
const FEW_STRIPES: Record<number, string> = {
  1: "With only one stripe left, there is nothing to compare it with. Click a name for another focus.",
  2: "Two stripes always look alike: a strong cell marks a column that differs between them.",
};

export function stripesView(store: Store) {
  const { focus, foci } = store.overview;
  const rule = store.kept.hold("rule", focus === null && store.overview.focus_text, !store.canEdit);
  const { order, search } = store.preferences;
  const picker = columnPicker(store, {
    id: "focus",
    label: focus ?? "A rule",
    choose: (column) => focusOn(store, column),
    // Only a report has no other way back to its rule.
    first: !store.canEdit && rule && item(store, rule, () => focusOn(store, null), "rule"),
    offers: (name) => foci?.includes(name) ?? true,
    props: { "aria-label": "Focus column", class: "strong" },
  });
  return [
    h(
      ".toolbar",
      {},
      field("Focus", picker),
      field(
        "Sort",
        choice("Sort columns", order, ORDERS, (chosen) => store.prefer({ order: chosen })),
      ),
      searchBox(search, (text) => store.prefer({ search: text })),
    ),
    caption(store),
    stopped(store, store.read({ ask: "stripes" })),
    picture(store),
  ];
}

function caption(store: Store) {
  const { focus = store.overview.focus, stripes = [] } = store.read({ ask: "stripes" }).value ?? {};
  const what =
    focus === null
      ? ["The first stripe holds the rows where ", h("b", {}, stripes[0]?.text), ". "]
      : ["Rows of similar ", h("b", {}, focus), " form a stripe. "];
  const filled = stripes.filter(({ size }) => size > 0).length;
  return h("p.caption", {}, what, FEW_STRIPES[filled] ?? HOW_TO_READ);
}

function picture(store: Store) {
  const { value: stripes, error, isStale, isStopped } = store.read({ ask: "stripes" });
  if (!stripes) return error ? blank("No heat map", error) : !isStopped && blank("", "Counting…");
  const selected = selectedNames(store);
  const columns = arrange(store, stripes, selected);
  if (!columns.length) return blank("No other column matches", "Change or clear the search.");
  const { width, height } = store.ui.frame;
  // A pixel to spare, as the frame's size is rounded and a scroll bar would otherwise come and go.
  const layout = store.kept.get("layout", [stripes, width, height, ...columns], () =>
    layOut(stripes, columns, width - 1, height - 1),
  );
  return [
    h(".heat", { "aria-busy": isStale }, heatMap(store, layout, new Set(selected))),
    legend(store, layout),
  ];
}

function reach({ ui: { frame } }: Store, { columns, columnWidth, labelWidth }: Layout): string {
  const first = Math.round(frame.left / columnWidth);
  const last = Math.min(first + Math.floor((frame.width - labelWidth) / columnWidth), columns.length);
  if (last - first >= columns.length) return "Height is share of rows";
  return `Columns ${count(first + 1)} to ${count(last)} of ${count(columns.length)}`;
}

const legend = (store: Store, layout: Layout) =>
  h(
    ".legend",
    {},
    h(
      "span",
      {},
      "As in other rows",
      h("svg", { width: 96, height: 10 }, ramp(store.palette, 96)),
      "Very different",
    ),
    h("span", {}, selectedSign(store.palette), "Selected"),
    store.overview.target !== null && h("span", {}, targetSign(store.palette), "Target"),
    h("span", {}, h("span.swatch.hatched"), "Switched off"),
    h("span.optional", {}, `${reach(store, layout)} · Click a name to focus it`),
  );

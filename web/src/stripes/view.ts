// The Dependency View.
import type { Preferences } from "../preferences";
import type { Store } from "../store";
import { blank, choice, field, searchBox } from "../ui/controls";
import { h } from "../ui/dom";
import { columnPicker } from "../ui/popover";
import { mark, ramp } from "./drawing";
import { heatMap } from "./heatmap";
import { arrange, layOut } from "./layout";

const ORDERS: [Preferences["order"], string][] = [
  ["dependence", "Strongest first"],
  ["likeness", "Similar together"],
  ["selected", "Selected first"],
  ["table", "As in the table"],
  ["name", "By name"],
];

export function stripesView(store: Store) {
  const { focus, foci } = store.overview;
  const { order, search } = store.preferences;
  const picker = columnPicker(store, {
    id: "focus",
    label: focus ?? "A rule",
    choose: (column) => store.send({ ask: "focus", column }),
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
    h(
      "p.caption",
      {},
      focus === null
        ? "The rule's rows form one stripe, and the rest another. "
        : ["Each stripe holds the rows with similar ", h("b", {}, focus), ". "],
      "A strong cell means that its column looks different there. A stripe that is strong almost everywhere marks rows unlike the rest.",
    ),
    picture(store),
    legend(store),
  ];
}

function picture(store: Store) {
  const { value: stripes, error, isStale } = store.read({ ask: "stripes" });
  if (!stripes) return error ? blank("No heat map", error) : blank("", "Counting…");
  const selected = store.read({ ask: "selection" }).value?.selected.map(({ name }) => name) ?? [];
  const columns = arrange(store, stripes, selected);
  if (!columns.length) return blank("No other column matches", "Change or clear the search.");
  const { width, height } = store.moment.frame;
  return h(
    ".heat",
    { "aria-busy": isStale },
    heatMap(store, layOut(stripes, columns, width, height), new Set(selected)),
  );
}

const legend = ({ palette }: Store) =>
  h(
    ".legend",
    {},
    h("span", {}, "Like all rows", h("svg", { width: 96, height: 10 }, ramp(palette, 96)), "Very different"),
    h(
      "span",
      {},
      h("svg", { width: 14, height: 14, viewBox: "-7 -7 14 14" }, mark(palette, true)),
      "Selected",
    ),
    h("span", {}, h("span.swatch.hatched"), "Switched off"),
    h("span.optional", {}, "Height is share of rows · Click a name to focus it"),
  );

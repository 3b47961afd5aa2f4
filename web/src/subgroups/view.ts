import type { SearchForm, SubgroupsView } from "../protocol";
import { progressOf, stopped } from "../shell/status";
import type { Store } from "../store";
import { type Asking, asking, unitLine } from "../ui/asking";
import { lineTable } from "../ui/charts";
import { comparisonKey } from "../ui/comparison";
import { blank, button } from "../ui/controls";
import { h, rewind } from "../ui/dom";
import { notesButton } from "../ui/popover";
import { subgroupCard } from "./card";
import { BLANK, searchForm } from "./form";

export function subgroupsView(store: Store) {
  const reading = store.read({ ask: "subgroups" });
  const { value: found, error, isStale } = reading;
  const { target } = store.overview;
  const answered = found?.search ?? { ...BLANK, targets: target === null ? [] : [target] };
  const asked = asking(store, "search", answered, isStale, (form) => ({ ask: "search", form }));
  const problem = store.ui.failures.search ?? error;
  const start = store.canEdit
    ? blank(
        "Which rows behave differently?",
        "Choose a target, such as who leaves or what a house costs. Striate then searches the active rows for short rules that describe where it is unusual.",
      )
    : blank(
        "No subgroups",
        "This report was made without a target. Give one with `striate report --target`.",
      );
  const scroller = {
    "aria-busy": isStale,
    after: (element: HTMLElement) =>
      rewind(element, `${store.preferences.segments} ${found?.subgroups[0]?.key}`),
  };
  return [
    store.canEdit && searchForm(store, asked),
    asked.isRunning && progressOf(store, ["search"], "Searching"),
    stopped(store, reading),
    problem && h("p.failure", { role: "alert" }, problem),
    found?.search
      ? h(
          ".cards",
          scroller,
          head(store, found, asked),
          store.preferences.segments && found.segments.length ? segments(found) : subgroupCards(store, found),
        )
      : found && !asked.isRunning && start,
  ];
}

function head(store: Store, found: SubgroupsView, asked: Asking<SearchForm>) {
  const show = (label: string, asSegments: boolean) =>
    button(label, () => store.prefer({ segments: asSegments }), {
      "aria-pressed": store.preferences.segments === asSegments,
    });
  return h(
    ".found-head",
    {},
    h(".recounted", {}, h("h2", {}, found.title), h("p.quiet", {}, found.summary.join(" "))),
    h(
      ".tools",
      {},
      unitLine(store, found.unit, () => asked.start({ ...found.search })),
      notesButton(store, "search notes", found.notes),
      found.segments.length > 0 && h(".switch", {}, show("Subgroups", false), show("Segments", true)),
    ),
  );
}

export const subgroupCards = (store: Store, found: SubgroupsView) =>
  found.subgroups.length > 0 && [
    found.subgroups.map((own) => subgroupCard(store, found, own)),
    h(
      ".foot",
      {},
      h("p.quiet", {}, found.legend.join(" ")),
      (found.curves || found.targets.length > 0) && comparisonKey("Subgroup", found.curves?.usual_name),
    ),
  ];

export const segments = (found: SubgroupsView) => [
  lineTable("Segments", found.noun, found.segments),
  h(".foot", {}, h("p.quiet", {}, "Each row counts once, in the first segment whose rule holds.")),
];

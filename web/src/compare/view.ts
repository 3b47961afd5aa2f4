// How two groups of rows differ, and what that comes from.
import type { CompareForm, ComparisonView } from "../protocol";
import { progressOf, stopped } from "../shell/status";
import type { Store } from "../store";
import { type Asking, asking, unitLine } from "../ui/asking";
import { blank, button } from "../ui/controls";
import { h, rewind } from "../ui/dom";
import { notesButton } from "../ui/popover";
import { BLANK, compareForm } from "./form";
import { type LookInside, table, waterfall } from "./tables";

export function compareView(store: Store) {
  const reading = store.read({ ask: "comparison" });
  const { value: compared, error, isStale } = reading;
  const answered = compared?.form ?? { ...BLANK, target: store.overview.target };
  const asked = asking(store, "compare", answered, isStale, (form, scope) => ({
    ask: "compare",
    form,
    scope,
  }));
  const problem = store.ui.failures.compare ?? error;
  const start = store.canEdit
    ? blank(
        "Why did this number move?",
        "Choose the column that tells two groups apart, such as a month or a variant. Striate then shows for whom they differ, and how much comes from a changed mix of rows.",
      )
    : blank("No comparison", "This report was made without one. Ask for it with `striate report --by`.");
  return [
    store.canEdit && compareForm(store, asked),
    asked.isRunning && progressOf(store, ["compare"], "Comparing"),
    stopped(store, reading),
    problem && h("p.failure", { role: "alert" }, problem),
    compared
      ? h(
          ".cards",
          {
            "aria-busy": isStale || asked.isRunning || !compared.is_current,
            after: (element: HTMLElement) => rewind(element, compared.path.at(-1)?.key ?? ""),
          },
          result(store, compared, asked),
        )
      : compared === null && !asked.isRunning && start,
  ];
}

function result(store: Store, compared: ComparisonView, asked: Asking<CompareForm>) {
  const { form, path } = compared;
  const here = path.at(-1)?.key;
  const look: LookInside = store.canEdit ? (scope) => asked.start(form, scope) : null;
  const crumbs = path.map(({ key, text }, depth) => [
    depth > 0 && h("span.quiet", {}, "›"),
    look && key !== here
      ? button(h("span.clip", {}, text), () => look(key), { class: "plain" })
      : h("b", {}, text),
  ]);
  return [
    path.length > 1 && h(".path", { role: "navigation", "aria-label": "Rows compared" }, crumbs),
    !compared.is_current &&
      h(
        "p.stopped",
        { role: "status" },
        "This comparison was made on other rows than are active now.",
        look && here && button("Compare again", () => look(here), { class: "plain" }),
      ),
    h(
      ".found-head",
      {},
      h(".recounted", {}, h("h2", {}, compared.title), h("p.quiet", {}, compared.sizes)),
      h(
        ".tools",
        {},
        unitLine(store, compared.unit, () => asked.start(form, here)),
        notesButton(store, "comparison notes", compared.notes),
      ),
    ),
    h(".recounted", {}, answer(compared), parts(compared, look)),
  ];
}

export const answer = ({ summary: [headline, ...more], caveat }: ComparisonView) =>
  h(
    ".answer",
    {},
    h("p", {}, h("b", {}, headline)),
    h("p", {}, more.join(" ")),
    caveat && h("p.quiet", {}, caveat),
  );

const parts = (compared: ComparisonView, look: LookInside) => [
  compared.waterfall && waterfall(compared.waterfall, look),
  compared.tables.map((own) => table(own, look)),
];

// The step-by-step selection of columns.
import type { SelectionView, TakeStep } from "../protocol";
import { progressOf, stopped } from "../shell/status";
import type { Store } from "../store";
import { unitLine } from "../ui/asking";
import { directionKey } from "../ui/charts";
import { button, choice, field, REPEATS } from "../ui/controls";
import { h } from "../ui/dom";
import { count } from "../ui/format";
import { columnPicker, item, popover } from "../ui/popover";
import { changeLines } from "./change";
import { curve } from "./curve";
import { bannedList, candidateList, selectedList } from "./lists";

const METHODS: Record<string, string> = {
  jmi: "jointly (JMI)",
  mrmr: "unalike (mRMR)",
  chi2: "one by one (χ²)",
};

export function selectionPanel(store: Store) {
  const reading = store.read({ ask: "selection" });
  const { value: selection, error, isStale, isStopped } = reading;
  const isSlow = !selection || store.link.progress.some(({ task }) => task === "selection");
  const { columns, target } = store.overview;
  const tally =
    selection &&
    `${count(new Set(selection.selected.map(({ column }) => column)).size)} of ${count(columns.length - Number(target !== null))}`;
  return h(
    "section.selection",
    { "aria-label": "Selection", "aria-busy": isStale },
    h(".panel-head", {}, h("h2", {}, "Selected columns"), h("span.quiet", {}, tally)),
    store.canEdit
      ? [goal(store, selection), moves(store)]
      : h(
          "p.quiet",
          {},
          target === null ? "Chosen to stand for all columns." : `Chosen to explain ${target}.`,
        ),
    isStale && !isStopped && isSlow && progressOf(store, ["selection", "suggestions"], "Selecting"),
    stopped(store, reading),
    error && h("p.failure", {}, error),
    selection && h(".result", {}, result(store, selection)),
  );
}

function goal(store: Store, selection?: SelectionView) {
  const { target, method } = store.drafts.shown<{ target: string | null; method: string | null }>("goal", {
    target: store.overview.target,
    method: null,
  });
  const aim = (chosen: string | null, method: string | null = null) =>
    store.edit(
      "goal",
      { target: chosen, method },
      { ask: "goal", target: chosen, method },
      { ask: "selection" },
    );
  const picker = columnPicker(store, {
    id: "goal",
    label: target ?? "all other columns",
    choose: aim,
    first: item(store, "All other columns", () => aim(null), "no target"),
    props: { "aria-label": "Target of the selection" },
  });
  const methods =
    selection?.methods.map((method): [string, string] => [method, METHODS[method] ?? method]) ?? [];
  return field(
    "To explain",
    picker,
    selection &&
      methods.length > 1 &&
      choice("Method", method ?? selection.method, methods, (method) => aim(target, method)),
  );
}

function moves(store: Store) {
  const step = (move: TakeStep["move"]) => () => store.send({ ask: "step", move });
  const restart = () => [
    item(store, "Start with no columns", step("clear"), "then add"),
    item(store, "Start with all columns", step("all"), "then eliminate"),
  ];
  return h(
    ".moves",
    {},
    button("Add best", step("best"), { title: "Add the column that gains most (A)", ...REPEATS }),
    button("Eliminate", step("eliminate"), { title: "Remove the least useful column (E)", ...REPEATS }),
    button("Run", step("run"), { title: "Run to the end: go on until no step is worth it (R)" }),
    popover(store, "restart", "Restart", restart),
  );
}

function result(store: Store, selection: SelectionView) {
  const { change } = selection;
  return [
    change &&
      h(
        ".change",
        { role: "status" },
        h("b", {}, "Since rows were switched off"),
        changeLines(change, "Now in", "Now out"),
      ),
    !selection.selected.length &&
      h("p.quiet", {}, "No column is selected. Add the best one, or run to the end."),
    selection.curve.length > 0 && curve(selection),
    selection.notes.map((note) => h("p.change", {}, note)),
    selection.legend && [h("p.last", {}, selection.legend), directionKey()],
    selection.last && h("p.last", {}, selection.last),
    selectedList(store, selection),
    candidateList(store, selection),
    bannedList(store, selection),
    unitLine(store, selection.unit),
  ];
}

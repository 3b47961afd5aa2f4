import type { MoveName, Ranked, SelectionView } from "../protocol";
import type { Store } from "../store";
import { focusOn } from "../stripes/actions";
import { directionStrip } from "../ui/charts";
import { button, chip, iconButton, meter } from "../ui/controls";
import { type Child, h } from "../ui/dom";
import { count } from "../ui/format";
import { columnPicker } from "../ui/popover";

const FIRST_LISTED = 10;
const LISTED_AT_A_TIME = 100;

const step = (store: Store, move: MoveName, column: string) => () =>
  store.send({ ask: "step", move, column });

function line(
  store: Store,
  { name, column, gain, reason, strip, extremes }: Ranked,
  max: number,
  tools: Child,
) {
  const focus = { title: `Focus on ${name}`, onclick: () => focusOn(store, column) };
  return h(
    "li",
    { key: name },
    h("button.name.clip", focus, name),
    meter(gain / (max || 1), { title: `Gain: ${gain.toPrecision(2)}` }),
    h(".tools", {}, store.canEdit && tools),
    strip.length > 0 && [
      directionStrip(strip, extremes),
      h("span.reason.quiet.clip", { title: extremes.join("\n") }, extremes[0]),
    ],
    reason && h("span.reason.quiet.clip", { title: reason }, reason),
  );
}

const largestGain = ({ selected, candidates }: SelectionView) =>
  Math.max(...[...selected, ...candidates].map(({ gain }) => gain));

export function selectedList(store: Store, selection: SelectionView) {
  const { selected, pinned } = selection;
  const max = largestGain(selection);
  const { moreSelected } = store.ui;
  const lines = selected.slice(0, FIRST_LISTED + moreSelected).map((column) => {
    const { name } = column;
    const isPinned = store.drafts.shown(`pin ${name}`, pinned.includes(name));
    const pin = { ask: "step", move: isPinned ? "release" : "pin", column: name } as const;
    return line(store, column, max, [
      iconButton(
        "pin",
        `${isPinned ? "Unpin" : "Pin"} ${name}`,
        () => store.edit(`pin ${name}`, !isPinned, pin, { ask: "selection" }),
        { "aria-pressed": isPinned },
      ),
      iconButton("ban", `Ban ${name}`, step(store, "ban", name)),
      iconButton("minus", `Remove ${name}`, step(store, "remove", name)),
    ]);
  });
  const list = (label: string, more: number) =>
    button(label, () => store.touch({ moreSelected: more }), { class: "plain" });
  const rest = selected.length - lines.length;
  return [
    h("ol.ranked.chosen", { "aria-label": "Selected columns" }, lines),
    rest > 0 && list(`Show ${count(Math.min(rest, LISTED_AT_A_TIME))} more`, moreSelected + LISTED_AT_A_TIME),
    lines.length > FIRST_LISTED && list("Show fewer", 0),
  ];
}

export function candidateList(store: Store, selection: SelectionView) {
  if (!selection.candidates.length) return null;
  const max = largestGain(selection);
  const taken = new Set([...selection.selected.map(({ name }) => name), store.overview.target]);
  const lines = selection.candidates.map((column) =>
    line(store, column, max, [
      iconButton("ban", `Ban ${column.name}`, step(store, "ban", column.name)),
      iconButton("plus", `Add ${column.name}`, step(store, "add", column.name)),
    ]),
  );
  const picker = columnPicker(store, {
    id: "add",
    label: "Add another",
    choose: (name) => step(store, "add", name)(),
    offers: (name) => !taken.has(name),
    props: { class: "plain" },
  });
  return [
    h(".panel-head", {}, h("h3", {}, "Best candidates"), store.canEdit && picker),
    h("ol.ranked", { "aria-label": "Candidates" }, lines),
  ];
}

export function bannedList(store: Store, { banned }: SelectionView) {
  const chips = banned.map((name) =>
    chip(name, name, store.canEdit && [`Allow ${name}`, step(store, "release", name)]),
  );
  return chips.length > 0 && [h("h3", {}, "Banned"), h(".chips", {}, chips)];
}

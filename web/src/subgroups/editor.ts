// The editors of a range, a run on the calendar, tags, and a list of values.
import type { EditCondition, EditorView, RangeView, SpanView, TagView } from "../protocol";
import type { Store } from "../store";
import { button, choice, entry, onEntered, searchBox } from "../ui/controls";
import { h } from "../ui/dom";
import { count } from "../ui/format";

const MAX_WITHOUT_SEARCH = 15;

/** One control of an editor: what it shows, and how it sends a new value. */
type Control = <Value>(
  name: string,
  actual: Value,
) => { key: string; shown: Value; send: (value: Value, edit: EditCondition["edit"]) => unknown };

export function editor(store: Store, subgroup: string, aspect: string) {
  const id = `${subgroup} ${aspect}`;
  const query = { ask: "editor", subgroup, aspect, search: store.ui.valueSearch } as const;
  const reading = store.read(query);
  const view = store.kept.hold(`editor ${id}`, reading.value, !reading.value);
  const control: Control = (name, actual) => ({
    key: `${id} ${name}`,
    shown: store.drafts.shown(`${id} ${name}`, actual),
    send: (value, edit) =>
      store.edit(`${id} ${name}`, value, { ask: "condition", subgroup, aspect, edit }, query),
  });
  const close = (edit?: "missing" | "remove") => () => {
    store.touch({ editing: null });
    if (edit) store.send({ ask: "condition", subgroup, aspect, edit });
  };
  return h(
    ".editor",
    { key: aspect, role: "group", "aria-label": `Condition on ${aspect}` },
    !view && h("p.quiet", {}, reading.error ?? "Counting…"),
    view?.range && range(store, control, aspect, view.range),
    view?.span && span(control, view.span),
    view?.tags && tags(store, control, view.tags),
    view?.values && values(store, control, view),
    h(
      ".tools",
      {},
      view?.has_missing && button("Is missing", close("missing"), { class: "plain" }),
      button("Remove", close("remove"), { class: "plain" }),
      button("Done", close(), { class: "plain" }),
    ),
  );
}

/** Both ends are sent together, since a new lower end may lie above the old upper one. */
function range(store: Store, control: Control, column: string, actual: RangeView) {
  const { key, shown, send } = control("range", actual);
  // An open end has no sign of its own, so it keeps the one that was last shown.
  const includes_high = store.kept.hold(`sign ${key}`, shown.includes_high, !shown.high && shown === actual);
  const type = (change: Partial<RangeView>) => store.drafts.type(key, { ...shown, includes_high, ...change });
  const enter = () => store.drafts.enter(key, (ends: RangeView) => send(ends, ends));
  const signs: [string, string][] = [
    ["<", "<"],
    ["≤", "≤"],
  ];
  return h(
    ".range",
    onEntered(enter),
    entry("From", shown.low, (low) => type({ low }), { placeholder: "any" }),
    h("span.clip", {}, `≤ ${column}`),
    entry("To", shown.high, (high) => type({ high }), { placeholder: "any" }),
    // Shown between the ends, but Tab goes from one end to the other.
    choice("Sign", includes_high ? "≤" : "<", signs, (sign) => {
      type({ includes_high: sign === "≤" });
      enter();
    }),
  );
}

function span(control: Control, { first, last, numbers, names }: SpanView) {
  const { shown, send } = control("span", { first, last });
  const options = numbers.map((number, index): [string, string] => [String(number), names[index] ?? ""]);
  const end = (label: string, which: "first" | "last") =>
    choice(label, String(shown[which]), options, (number) => {
      const ends = { ...shown, [which]: Number(number) };
      send(ends, ends);
    });
  return h(".range", {}, "From", end("From", "first"), "through", end("Through", "last"));
}

const WISHES: [string, string][] = [
  ["null", "either"],
  ["true", "has"],
  ["false", "lacks"],
];

function tags(store: Store, control: Control, all: TagView[]) {
  const found = all.filter(({ label }) =>
    label.toLowerCase().includes(store.ui.valueSearch.trim().toLowerCase()),
  );
  const lines = found.map(({ label, wanted }) => {
    const { shown, send } = control(`tag ${label}`, wanted);
    const choose = (wish: string) => send(JSON.parse(wish), { tag: label, wanted: JSON.parse(wish) });
    return h(
      "label",
      { key: label },
      choice(label, String(shown), WISHES, choose),
      h("span.clip", {}, label),
    );
  });
  return h(".list", {}, search(store, all.length), h(".values", {}, lines));
}

function values(store: Store, control: Control, { values: listed, total, more }: EditorView) {
  const boxes = listed?.map(({ label, size, chosen }) => {
    const { shown, send } = control(`value ${label}`, chosen);
    const onchange = () => send(!shown, { value: label, chosen: !shown });
    return h(
      "label",
      { key: label },
      h("input", { type: "checkbox", checked: shown, onchange }),
      h("span.clip", {}, label),
      h("span.quiet", {}, count(size)),
    );
  });
  return h(
    ".list",
    {},
    search(store, total),
    h(".values", {}, boxes),
    more > 0 && h("p.quiet", {}, `Search to reach ${count(more)} more.`),
  );
}

const search = (store: Store, total: number) =>
  total > MAX_WITHOUT_SEARCH &&
  searchBox(store.ui.valueSearch, (valueSearch) => store.touch({ valueSearch }), {
    placeholder: "Find a value",
    "aria-label": "Find a value",
  });

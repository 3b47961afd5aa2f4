// Which two groups to compare, and in what.
import type { CompareForm } from "../protocol";
import type { Store } from "../store";
import { type Asking, classField, columnField, leaveOut, optionsLabel } from "../ui/asking";
import { button, choice, entry, field } from "../ui/controls";
import { h } from "../ui/dom";
import { popover } from "../ui/popover";

const PLAIN = { per: null, event: null, total: false };
export const BLANK: CompareForm = {
  by: "",
  groups: null,
  cut: null,
  target: null,
  positive: null,
  drop_columns: [],
  ...PLAIN,
};

const FIGURES = {
  mean: ["rate or mean", {}],
  total: ["total", { total: true }],
  per: ["ratio", { per: "" }],
  event: ["time to an event", { event: "" }],
} as const;
type Figure = keyof typeof FIGURES;

/** Goes to the Compare tab, and takes a target along. */
export function compareIn(store: Store, target: string | null) {
  store.touch({ forms: { ...store.ui.forms, compare: { ...BLANK, target } } });
  store.prefer({ tab: "compare" });
}

export function compareForm(store: Store, asked: Asking<CompareForm>) {
  const { form, change } = asked;
  const offered = form.by ? store.read({ ask: "groups", column: form.by }).value : undefined;
  const values = offered?.values ?? [];
  // Until the user says otherwise: the first two values, or else a cut in the middle.
  const cut = form.cut ?? (form.groups || values.length > 1 ? null : (offered?.cut ?? null));
  const groups = cut === null ? (form.groups ?? values.slice(0, 2)) : null;
  const group = (label: string, index: number) => {
    const options = values.map((value): [string, string] => [value, value]);
    const choose = (value: string) => {
      const [own = "", other = ""] = index ? (groups ?? []).toReversed() : (groups ?? []);
      const pair = [value, value === other ? own : other];
      change({ groups: index ? pair.toReversed() : pair });
    };
    return choice(label, groups?.[index] ?? "", options, choose);
  };
  const figure: Figure =
    form.per !== null ? "per" : form.event !== null ? "event" : form.total ? "total" : "mean";
  const figures = Object.entries(FIGURES).map(([name, [text]]): [Figure, string] => [name as Figure, text]);
  const isComplete = (cut || groups?.length === 2) && form.per !== "" && form.event !== "";
  const options = () =>
    h(
      ".options",
      {},
      leaveOut(store, form.drop_columns, (drop_columns) => change({ drop_columns })),
    );
  const start = () => asked.start({ groups, cut });
  return h(
    ".toolbar.search-form",
    {},
    columnField(store, "Groups in", form.by, (by) => change({ by: by ?? "", groups: null, cut: null })),
    offered &&
      h(
        ".field",
        {},
        cut === null
          ? [group("First group", 0), "→", group("Second group", 1)]
          : field(
              "below → from",
              entry("Cut", cut, (text) => change({ cut: text }), { class: "short" }),
            ),
        offered.cut !== null &&
          values.length > 2 &&
          button(
            cut === null ? "Cut instead" : "Two values",
            () => change({ groups: null, cut: cut === null ? offered.cut : null }),
            { class: "plain" },
          ),
      ),
    columnField(
      store,
      "Target",
      form.target,
      (target) => change({ target, positive: null, ...(target === null && PLAIN) }),
      "None: the rows",
    ),
    form.target !== null && [
      field(
        "As",
        choice("Figure", figure, figures, (name) =>
          change({ ...PLAIN, positive: null, ...FIGURES[name][1] }),
        ),
      ),
      form.per !== null && columnField(store, "Per", form.per, (per) => change({ per })),
      form.event !== null &&
        columnField(store, "Event", form.event, (event) => change({ event, positive: null })),
      classField(store, form.event ?? form.target, form.positive, (positive) => change({ positive })),
    ],
    popover(store, "options", optionsLabel(form.drop_columns), options, { class: "plain" }),
    button("Compare", start, { class: "primary", disabled: !isComplete || asked.isRunning }),
  );
}

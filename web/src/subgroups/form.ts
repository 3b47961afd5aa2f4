// What to search for. The question reads as a sentence, and what is seldom changed waits under Options.
import { compareIn } from "../compare/form";
import type { SearchForm } from "../protocol";
import type { Store } from "../store";
import { type Asking, classesOf, classField, columnField, leaveOut, optionsLabel } from "../ui/asking";
import { button, chip, choice, entry, field } from "../ui/controls";
import { h } from "../ui/dom";
import { columnPicker, popover } from "../ui/popover";

const PLAIN = {
  per: null,
  event: null,
  slope: null,
  prediction: null,
  loss: null,
  threshold: null,
  baseline: null,
};
export const BLANK: SearchForm = {
  targets: [],
  positive: null,
  depth: 3,
  top: 10,
  min_size: null,
  direction: null,
  drop_columns: [],
  ...PLAIN,
};

/** Each question by the option that asks it: its name, and the labels of the target and of its own column. */
const QUESTIONS = {
  per: ["a ratio", "Sum of", "Per"],
  event: ["time to an event", "Time", "Event"],
  slope: ["a slope", "Target", "Slope on"],
  prediction: ["a model's errors", "Actual", "Prediction"],
} as const;
type Option = keyof typeof QUESTIONS;
const OPTIONS = Object.keys(QUESTIONS) as Option[];

const LOSSES: [string, string][] = [
  ["", "automatic"],
  ["bias", "bias"],
  ["absolute", "absolute error"],
  ["squared", "squared error"],
  ["relative", "relative error"],
  ["log", "log loss"],
  ["error", "error rate"],
  ["false-positive", "false positives"],
  ["false-negative", "false negatives"],
  ["auc", "AUC"],
];
const DIRECTIONS: [NonNullable<SearchForm["direction"]> | "", string][] = [
  ["", "automatic"],
  ["higher", "higher"],
  ["lower", "lower"],
  ["both", "either"],
];

export function searchForm(store: Store, asked: Asking<SearchForm>) {
  const { form, change } = asked;
  const { targets } = form;
  const option = OPTIONS.find((name) => form[name] !== null);
  const aim = (changed: Partial<SearchForm>) => change({ positive: null, direction: null, ...changed });
  const kinds: [Option | "" | "compare", string][] = [
    ["", "a rate or mean"],
    ...OPTIONS.map((name): [Option, string] => [name, QUESTIONS[name][0]]),
    ["compare", "two groups…"],
  ];
  const ask = (kind: Option | "" | "compare") =>
    kind === "compare"
      ? compareIn(store, targets[0] ?? null)
      : aim(kind ? { ...PLAIN, [kind]: "", targets: targets.slice(0, 1) } : PLAIN);
  const classed = (form.event ?? (targets.length === 1 && targets[0])) || "";
  const isComplete = targets.length > 0 && !(option && !form[option]);
  return h(
    ".toolbar.search-form",
    {},
    field("Ask about", choice("Question", option ?? "", kinds, ask)),
    option
      ? [
          columnField(store, QUESTIONS[option][1], targets[0] ?? "", (name) =>
            aim({ targets: name ? [name] : [] }),
          ),
          columnField(store, QUESTIONS[option][2], form[option], (name) => aim({ [option]: name })),
        ]
      : targetChips(store, targets, (names) => aim({ targets: names })),
    option === "prediction" &&
      field(
        "Judge by",
        choice("Judge by", form.loss ?? "", LOSSES, (loss) => change({ loss: loss || null })),
      ),
    classField(store, classed, form.positive, (positive) => change({ positive, direction: null })),
    popover(store, "options", optionsLabel(form.drop_columns), () => options(store, asked, classed), {
      class: "plain",
    }),
    button("Search", () => asked.start(), { class: "primary", disabled: !isComplete || asked.isRunning }),
  );
}

function targetChips(store: Store, targets: string[], aim: (names: string[]) => unknown) {
  const picker = columnPicker(store, {
    id: "targets",
    label: targets.length ? "Add" : "Choose a target",
    choose: (name) => aim([...targets, name]),
    offers: (name) => !targets.includes(name),
    props: { "aria-label": "Add a target" },
  });
  const chips = targets.map((name) =>
    chip(name, name, [`Remove target ${name}`, () => aim(targets.filter((other) => other !== name))]),
  );
  return field("Target", chips, picker);
}

function options(store: Store, { form, change }: Asking<SearchForm>, classed: string) {
  const number = (
    label: string,
    option: "depth" | "top" | "min_size",
    usual: (number | null)[],
    spell: (value: number | null) => string = String,
  ) => {
    const listed = [...new Set([...usual, form[option]])].map((value): [string, string] => [
      String(value),
      spell(value),
    ]);
    return field(
      label,
      choice(label, String(form[option]), listed, (value) => change({ [option]: JSON.parse(value) })),
    );
  };
  const others = store.overview.columns.map(({ name }): [string, string] => [name, name]);
  const setThreshold = (text: string) => {
    store.drafts.type("threshold", text);
    change({ threshold: text.trim() && Number.isFinite(Number(text)) ? Number(text) : null });
  };
  // Several classes have no single figure that could be high or low.
  const hasDirection =
    form.targets.length === 1 && (classesOf(store, classed).length <= 2 || form.positive !== null);
  return h(
    ".options",
    {},
    hasDirection &&
      field(
        "Direction",
        choice("Direction", form.direction ?? "", DIRECTIONS, (way) => change({ direction: way || null })),
      ),
    number("Conditions", "depth", [1, 2, 3, 4, 5], (value) => `up to ${value}`),
    number("Size", "min_size", [null, 0.001, 0.01, 0.05, 0.1], (value) =>
      value === null ? "automatic" : `at least ${Number((100 * value).toPrecision(3))}%`,
    ),
    number("List", "top", [5, 10, 20]),
    leaveOut(store, form.drop_columns, (drop_columns) => change({ drop_columns })),
    form.prediction !== null && [
      field(
        "Against",
        choice("Against", form.baseline ?? "", [["", "no other model"], ...others], (name) =>
          change({ baseline: name || null }),
        ),
      ),
      field(
        "Threshold",
        entry("Threshold", store.drafts.shown("threshold", String(form.threshold ?? "")), setThreshold, {
          placeholder: "0.5",
          onblur: () => store.drafts.enter("threshold", () => {}),
        }),
      ),
    ],
  );
}

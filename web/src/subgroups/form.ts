// What to search for.
import type { SearchForm, SubgroupsView } from "../protocol";
import type { Reading, Store } from "../store";
import { button, chip, choice, field } from "../ui/controls";
import { h } from "../ui/dom";
import { columnPicker } from "../ui/popover";

const BLANK: SearchForm = {
  targets: [],
  positive: null,
  depth: 3,
  top: 10,
  min_size: null,
  direction: null,
  unit: null,
};

export function searchForm(store: Store, { value: found, isStale }: Reading<SubgroupsView>) {
  const { target, search: job } = store.overview;
  const { forms, failures } = store.ui;
  const known = forms.search ?? job?.form;
  const last = found?.search ?? { ...BLANK, targets: target === null ? [] : [target] };
  const search = store.kept.hold("search form", known ?? last, !known && isStale && Boolean(found));
  const { targets } = search;
  const show = (form?: SearchForm) =>
    store.touch({ forms: { ...forms, search: form }, failures: { ...failures, search: undefined } });
  const change = (changed: Partial<SearchForm>) => show({ ...search, ...changed });
  const aim = (names: string[]) => change({ targets: names, positive: null, direction: null });
  const number = (
    label: string,
    option: "depth" | "top" | "min_size",
    usual: (number | null)[],
    spell: (value: number | null) => string = String,
  ) => {
    const options = [...new Set([...usual, search[option]])].map((value): [string, string] => [
      String(value),
      spell(value),
    ]);
    return field(
      label,
      choice(label, String(search[option]), options, (value) => change({ [option]: JSON.parse(value) })),
    );
  };
  const picker = columnPicker(store, {
    id: "targets",
    label: targets.length ? "Add" : "Choose a target",
    choose: (name) => aim([...targets, name]),
    offers: (name) => !targets.includes(name),
    props: { "aria-label": "Add a target" },
  });
  const start = async () => {
    show(search);
    const isAsked = await store.send({ ask: "search", search });
    if (isAsked && store.ui.forms.search === search && !store.ui.failures.search) show();
  };
  return h(
    ".toolbar.search-form",
    {},
    field(
      "Target",
      targets.map((name) =>
        chip(name, name, [`Remove target ${name}`, () => aim(targets.filter((other) => other !== name))]),
      ),
      picker,
    ),
    targets.length === 1 && oneTarget(store, search, change),
    number("Conditions", "depth", [1, 2, 3, 4, 5], (value) => `up to ${value}`),
    number("Size", "min_size", [null, 0.001, 0.01, 0.05, 0.1], (value) =>
      value === null ? "automatic" : `at least ${Number((100 * value).toPrecision(3))}%`,
    ),
    number("List", "top", [5, 10, 20]),
    button("Search", start, { class: "primary", disabled: !targets.length || job?.running }),
  );
}

/** A target with classes may have one of interest. That one, or a number, may be high or low. */
function oneTarget(store: Store, search: SearchForm, change: (changed: Partial<SearchForm>) => void) {
  const partition = store.read({ ask: "partition", column: search.targets[0] ?? "" }).value;
  if (!partition) return null;
  const hasClasses = partition.kind !== "numeric" && partition.kind !== "date";
  const classes = hasClasses ? partition.buckets.flatMap(({ parts }) => parts) : [];
  const options = classes.map(({ label }): [string, string] => [label, label]);
  const choose = (label: string) => change({ positive: label || null, direction: null });
  const directions: [NonNullable<SearchForm["direction"]> | "", string][] = [
    ["", "automatic"],
    ["higher", "higher"],
    ["lower", "lower"],
    ["both", "either"],
  ];
  return [
    hasClasses &&
      field(
        "Class",
        choice("Class of interest", search.positive ?? "", [["", "automatic"], ...options], choose),
      ),
    (classes.length <= 2 || search.positive !== null) &&
      field(
        "Direction",
        choice("Direction", search.direction ?? "", directions, (direction) =>
          change({ direction: direction || null }),
        ),
      ),
  ];
}

// What the forms of a search and of a comparison share.
import type { Command } from "../connectors/connector";
import type { Unit } from "../protocol";
import type { Store } from "../store";
import type { UiState } from "../uiState";
import { chip, choice, field } from "./controls";
import { h } from "./dom";
import { columnPicker, item } from "./popover";

type Forms = Required<UiState["forms"]>;

export interface Asking<Form> {
  form: Form;
  isRunning: boolean;
  change(changed: Partial<Form>): void;
  start(changed?: Partial<Form>, scope?: string): void;
}

/** The form shows what the user is changing; else what is being asked; else what was `answered`. */
export function asking<Name extends keyof Forms>(
  store: Store,
  name: Name,
  answered: Forms[Name],
  isStale: boolean,
  command: (form: Forms[Name], scope?: string) => Command,
): Asking<Forms[Name]> {
  const job = store.overview[name];
  const known = (store.ui.forms[name] ?? job?.form) as Forms[Name] | undefined;
  const form = store.kept.hold(`form ${name}`, known ?? answered, !known && isStale);
  const show = (shown?: Forms[Name]) => {
    const { forms, failures } = store.ui;
    store.touch({ forms: { ...forms, [name]: shown }, failures: { ...failures, [name]: undefined } });
  };
  return {
    form,
    isRunning: Boolean(job?.running),
    change: (changed) => show({ ...form, ...changed }),
    async start(changed, scope) {
      const asked = { ...form, ...changed };
      show(asked);
      const isTaken = await store.send(command(asked, scope));
      if (isTaken && store.ui.forms[name] === asked && !store.ui.failures[name]) show();
    },
  };
}

/** An empty name stands for a column that is yet to be chosen. With `none`, the field can be cleared. */
export function columnField(
  store: Store,
  label: string,
  name: string | null,
  choose: (name: string | null) => unknown,
  none?: string,
) {
  const picker = columnPicker(store, {
    id: label,
    label: name || none || "Choose a column",
    choose,
    first: none && item(store, none, () => choose(null)),
    props: { "aria-label": label, class: name && "strong" },
  });
  return field(label, picker);
}

/** The columns that no rule may use, such as those that are themselves outcomes. */
export function leaveOut(store: Store, names: string[], choose: (names: string[]) => unknown) {
  const others = store.overview.columns.filter(({ name }) => !names.includes(name));
  const options = others.map(({ name }): [string, string] => [name, name]);
  const allow = (name: string) => () => choose(names.filter((other) => other !== name));
  return [
    field(
      "Leave out",
      choice("Leave out", "", [["", "a column…"], ...options], (name) => choose([...names, name])),
    ),
    names.length > 0 &&
      h(
        ".chips",
        {},
        names.map((name) => chip(name, name, [`Use ${name}`, allow(name)])),
      ),
  ];
}

export const optionsLabel = (leftOut: string[]) =>
  leftOut.length ? `Options: ${leftOut.length} left out` : "Options";

/** Of a column with classes, the one of interest. */
export function classField(
  store: Store,
  column: string,
  chosen: string | null,
  choose: (label: string | null) => unknown,
) {
  const classes = classesOf(store, column).map((label): [string, string] => [label, label]);
  const pick = (label: string) => choose(label || null);
  return (
    classes.length > 0 &&
    field("Class", choice("Class of interest", chosen ?? "", [["", "automatic"], ...classes], pick))
  );
}

export function classesOf(store: Store, column: string): string[] {
  const partition = column ? store.read({ ask: "partition", column }).value : undefined;
  if (!partition || partition.kind === "numeric" || partition.kind === "date") return [];
  return partition.buckets.flatMap(({ parts }) => parts.map(({ label }) => label));
}

/** The unit that was taken. Another holds for all that is asked from then on. */
export function unitLine(store: Store, unit: string | null, askAgain?: () => unknown) {
  if (!store.canEdit)
    return unit !== null && h("p.quiet", {}, `Rows with the same ${unit} are taken to belong together.`);
  const { columns, spare } = store.overview;
  const choose = async (chosen: Unit) => (await store.send({ ask: "unit", unit: chosen })) && askAgain?.();
  const picker = columnPicker(store, {
    id: "unit",
    label: unit ?? (store.overview.has_no_unit ? "none" : "automatic"),
    among: () => [...spare.map((name) => ({ name, kind: "ids" })), ...columns],
    choose,
    first: [
      item(store, "Automatic", () => choose(null)),
      item(store, "None", () => choose(false), "rows are independent"),
    ],
    props: {
      "aria-label": "Unit",
      class: "plain",
      title: "The column that tells which rows belong together, such as a customer's id",
    },
  });
  return field("Unit", picker);
}

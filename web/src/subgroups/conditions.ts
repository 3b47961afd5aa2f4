// A subgroup's rule. A click on a condition opens its editor in the card, where the figures stay in sight.
import type { ConditionView, EditCondition, SubgroupView } from "../protocol";
import type { Store } from "../store";
import { button, chip, entry } from "../ui/controls";
import { h } from "../ui/dom";
import { count } from "../ui/format";
import { icon } from "../ui/icons";
import { columnPicker } from "../ui/popover";

export function conditions(
  store: Store,
  { conditions: own, text }: SubgroupView,
  subgroup: number,
  targets: string[],
) {
  const { editing } = store.ui;
  const edited = own.find(({ column }) => editing?.subgroup === subgroup && editing.column === column);
  const parts = own.map((condition, index) => {
    const isOpen = condition === edited;
    const toggle = () => store.touch({ editing: isOpen ? null : { subgroup, column: condition.column } });
    const props = { class: "strong", title: "Edit this condition", "aria-expanded": isOpen };
    return [
      index > 0 && h("span.quiet", {}, "and"),
      store.canEdit
        ? button([h("span.clip", {}, condition.text), icon("down")], toggle, props)
        : chip(h("b", {}, condition.text), condition.text),
    ];
  });
  const taken = [...own.map(({ column }) => column), ...targets];
  const picker = columnPicker(store, {
    id: `more ${subgroup}`,
    label: "Add a condition",
    choose: async (column) =>
      (await store.send({ ask: "condition", subgroup, column, edit: "present" })) &&
      store.touch({ editing: { subgroup, column } }),
    offers: (name) => !taken.includes(name),
    props: { class: "plain" },
  });
  return [
    h(".conditions", {}, parts.length ? parts : h("b", {}, text), store.canEdit && picker),
    edited && editor(store, subgroup, edited),
  ];
}

function editor(store: Store, subgroup: number, { column, range, values, has_missing }: ConditionView) {
  // Each edit is read from the page, since the answer to the previous one may still be on its way.
  const edit = (change: EditCondition["edit"]) =>
    store.send({ ask: "condition", subgroup, column, edit: change });
  const inputs = (event: Event) => [...(event.currentTarget as Element).querySelectorAll("input")];
  const setRange = (event: Event) => {
    const [low, high] = inputs(event);
    edit({ low: low?.value ?? "", high: high?.value ?? "" });
  };
  const setValues = (event: Event) =>
    edit({ codes: inputs(event).flatMap(({ checked, value }) => (checked ? Number(value) : [])) });

  const end = (label: string, value: string) => entry(label, value, () => {}, { placeholder: "any" });
  const boxes = values?.map(({ code, label, size, chosen }) =>
    h(
      "label",
      {},
      h("input", { type: "checkbox", value: code, checked: chosen }),
      h("span.clip", {}, label),
      h("span.quiet", {}, count(size)),
    ),
  );
  return h(
    ".editor",
    { key: column, role: "group", "aria-label": `Condition on ${column}` },
    range &&
      h(
        ".range",
        { onchange: setRange },
        end("From", range.low),
        h("span.clip", {}, `≤ ${column} ${range.sign}`),
        end("To", range.high),
      ),
    boxes && h(".values", { onchange: setValues }, boxes),
    h(
      ".tools",
      {},
      has_missing && button("Is missing", () => edit("missing"), { class: "plain" }),
      button("Remove", () => edit("remove"), { class: "plain" }),
      button("Done", () => store.touch({ editing: null }), { class: "plain" }),
    ),
  );
}

// A subgroup's rule, with an editor behind each condition.
import type { Condition, ConditionEdit, Subgroup } from "../protocol";
import type { Store } from "../store";
import { button, chip, entry } from "../ui/controls";
import { h } from "../ui/dom";
import { count } from "../ui/format";
import { columnPicker, popover } from "../ui/popover";

type Edit = (edit: ConditionEdit) => Promise<boolean>;

export function conditions(store: Store, { conditions: own, text }: Subgroup, subgroup: number) {
  const id = (column: string) => `condition ${subgroup} ${column}`;
  const editOf =
    (column: string): Edit =>
    (edit) =>
      store.send({ ask: "condition", subgroup, column, edit });
  const parts = own.map((condition, place) => [
    place > 0 && h("span.quiet", {}, "and"),
    store.canEdit
      ? popover(
          store,
          id(condition.column),
          condition.text,
          () => editor(store, condition, editOf(condition.column)),
          { class: "strong", title: condition.text },
        )
      : chip(h("b", {}, condition.text), condition.text),
  ]);
  const taken = [
    ...own.map(({ column }) => column),
    ...(store.read({ ask: "subgroups" }).value?.search?.targets ?? []),
  ];
  const picker = columnPicker(store, {
    id: `more ${subgroup}`,
    label: "Add a condition",
    choose: async (column) => (await editOf(column)("add")) && store.touch({ popover: id(column) }),
    offers: (name) => !taken.includes(name),
    props: { class: "plain" },
  });
  return h(".conditions", {}, parts.length ? parts : h("b", {}, text), store.canEdit && picker);
}

function editor(store: Store, { column, range, values }: Condition, edit: Edit) {
  const chosen = values?.filter((value) => value.chosen).map(({ code }) => code) ?? [];
  const toggle = (code: number) =>
    edit({ codes: chosen.includes(code) ? chosen.filter((other) => other !== code) : [...chosen, code] });
  const boxes = values?.map(({ code, label, size, chosen: checked }) =>
    h(
      "label.item",
      {},
      h("input", { type: "checkbox", checked, onchange: () => toggle(code) }),
      h("span.clip", {}, label),
      h("span.quiet", {}, count(size)),
    ),
  );
  // Both ends are read from the page, since the answer to a change of one may still be on its way.
  const setRange = (event: Event) => {
    const [low, high] = (event.currentTarget as Element).querySelectorAll("input");
    edit({ low: low?.value ?? "", high: high?.value ?? "" });
  };
  const end = (label: string, value: string) => entry(label, value, () => {}, { placeholder: "any" });
  return [
    range &&
      h(
        ".range",
        { onchange: setRange },
        end("From", range.low),
        h("span.clip", {}, `≤ ${column} ${range.sign}`),
        end("To", range.high),
      ),
    boxes && h(".items", {}, boxes),
    button("Remove this condition", async () => (await edit("remove")) && store.touch({ popover: null }), {
      class: "plain",
    }),
  ];
}

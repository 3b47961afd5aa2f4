// A subgroup's rule. A click on a condition opens its editor in the card, where the figures stay in sight.
import type { SubgroupView } from "../protocol";
import type { Store } from "../store";
import { button, chip } from "../ui/controls";
import { h } from "../ui/dom";
import { icon } from "../ui/icons";
import { columnPicker } from "../ui/popover";
import { editor } from "./editor";

export function conditions(
  store: Store,
  { key: subgroup, conditions: own, text }: SubgroupView,
  targets: string[],
) {
  const { editing } = store.ui;
  const edited = editing?.subgroup === subgroup ? editing.aspect : null;
  const open = (aspect: string | null) =>
    store.touch({ editing: aspect === null ? null : { subgroup, aspect }, valueSearch: "" });
  const parts = own.map(({ aspect, text }, index) => {
    const isOpen = aspect === edited;
    const props = { class: "strong", title: text, "aria-expanded": isOpen };
    return [
      index > 0 && h("span.quiet", {}, "and"),
      store.canEdit
        ? button([h("span.clip", {}, text), icon("down")], () => open(isOpen ? null : aspect), props)
        : chip(h("b", {}, text), text),
    ];
  });
  const taken = [...own.map(({ aspect }) => aspect), ...targets];
  const picker = columnPicker(store, {
    id: `more ${subgroup}`,
    label: "Add a condition",
    among: () => store.read({ ask: "aspects" }).value,
    choose: async (aspect) =>
      (await store.send({ ask: "condition", subgroup, aspect, edit: "add" })) && open(aspect),
    offers: (name) => !taken.includes(name),
    props: { class: "plain" },
  });
  return [
    h(".conditions", {}, parts.length ? parts : h("b", {}, text), store.canEdit && picker),
    edited !== null && editor(store, subgroup, edited),
  ];
}

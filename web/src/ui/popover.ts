// Menus and column pickers. One is open at a time.
import type { Offer } from "../protocol";
import type { Store } from "../store";
import { button, searchBox } from "./controls";
import { type Child, h, type Props } from "./dom";
import { count, countOf, matches } from "./format";
import { icon } from "./icons";

const MAX_LISTED = 100;

export function popover(store: Store, id: string, label: Child, content: () => Child, props: Props = {}) {
  const isOpen = store.ui.popover === id;
  const toggle = () => store.touch({ popover: isOpen ? null : id, pick: "" });
  return h(
    ".anchor",
    {},
    button([h("span.clip", {}, label), icon("down")], toggle, { "aria-expanded": isOpen, ...props }),
    isOpen && h(".popover", { onkeydown: (event) => steer(event), after: position }, content()),
  );
}

export const notesButton = (store: Store, id: string, notes: string[]) =>
  notes.length > 0 &&
  popover(store, id, countOf(notes.length, "note"), () => notes.map((note) => h("p.note", {}, note)), {
    class: "plain",
  });

export function item(store: Store, label: Child, choose: () => unknown, remark?: string) {
  const onclick = (event: MouseEvent) => {
    (event.target as Element).closest(".anchor")?.querySelector("button")?.focus();
    store.touch({ popover: null });
    choose();
  };
  return h(
    "button.item",
    { type: "button", onclick },
    h("span.clip", {}, label),
    h("span.quiet", {}, remark),
  );
}

type Offers = Offer[] | undefined;

interface Picker {
  /** By default the table's columns. Undefined while they are on their way. */
  among?: () => Offers;
  id: string;
  label: Child;
  choose: (name: string) => unknown;
  offers?: (name: string) => boolean;
  first?: Child;
  props?: Props;
}

export function columnPicker(store: Store, { id, label, among, choose, offers, first, props }: Picker) {
  const content = () => {
    const { pick } = store.ui;
    const all = among ? among() : store.overview.columns;
    const found = (all ?? [])
      .filter(({ name }) => matches(name, pick) && (offers?.(name) ?? true))
      .sort((one, other) => distance(one.name, pick) - distance(other.name, pick));
    const listed = found
      .slice(0, MAX_LISTED)
      .map(({ name, kind }) => item(store, name, () => choose(name), kind));
    return [
      searchBox(pick, (text) => store.touch({ pick: text }), { "aria-label": "Column to choose" }),
      h(".items", {}, !pick && first, listed),
      found.length > MAX_LISTED &&
        h("p.quiet", {}, `Type to reach ${count(found.length - MAX_LISTED)} more.`),
      !found.length && h("p.quiet", {}, all ? "No column matches." : "Looking…"),
    ];
  };
  return popover(store, id, label, content, props);
}

/** Enter takes the first, so that must be the very name, or else one that starts so. */
function distance(name: string, typed: string): number {
  const [own, wanted] = [name.toLowerCase(), typed.trim().toLowerCase()];
  return name === typed ? 0 : own === wanted ? 1 : own.startsWith(wanted) ? 2 : 3;
}

/** Fixed to the window, so that no scrolling panel cuts it off, and kept inside the workbench. */
function position(element: HTMLElement, isNew: boolean): void {
  const anchor = element.parentElement?.getBoundingClientRect();
  const frame = element.closest(".app")?.getBoundingClientRect();
  if (!anchor || !frame) return;
  const left = Math.max(Math.min(anchor.left, frame.right - element.offsetWidth - 8), frame.left + 8);
  const top = Math.max(Math.min(anchor.bottom + 4, frame.bottom - element.offsetHeight - 8), frame.top);
  element.style.cssText = `left:${left - frame.left}px;top:${top - frame.top}px`;
  if (isNew) element.querySelector<HTMLElement>("input, button, select")?.focus();
}

function steer(event: KeyboardEvent): void {
  const stops = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>("input, button")];
  const at = stops.indexOf(event.target as HTMLElement);
  if (at < 0) return; // A list needs the arrows for itself.
  if (event.key === "Enter" && stops[at]?.matches(".search")) stops[at + 1]?.click();
  else if (event.key === "ArrowDown") stops[at + 1]?.focus();
  else if (event.key === "ArrowUp") stops[at - 1]?.focus();
  else return;
  event.preventDefault();
}

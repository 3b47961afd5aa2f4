import { type Child, h, type Props, valueIn } from "./dom";
import { type Icon, icon } from "./icons";

export const button = (label: Child, onclick: () => unknown, props: Props = {}) =>
  h("button.button", { type: "button", onclick, ...props }, label);

export const iconButton = (name: Icon, label: string, onclick: () => unknown, props: Props = {}) =>
  h(
    "button.icon-button",
    { type: "button", title: label, "aria-label": label, onclick, ...props },
    icon(name),
  );

export function choice<Value extends string>(
  label: string,
  value: Value,
  options: [Value, string][],
  choose: (value: Value) => unknown,
) {
  return h(
    "select",
    { "aria-label": label, value, onchange: (event) => choose(valueIn(event) as Value) },
    options.map(([option, text]) => h("option", { value: option }, text)),
  );
}

export const field = (label: string, ...control: Child[]) =>
  h(".field", {}, h("span.quiet", {}, label), control);

export const entry = (label: string, value: string, type: (text: string) => unknown, props: Props = {}) =>
  h("input", {
    "aria-label": label,
    value,
    spellcheck: "false",
    oninput: (event) => type(valueIn(event)),
    ...props,
  });

/** For entries that count together: once Enter is pressed, or the keyboard leaves them all. */
export const onEntered = (enter: () => unknown): Props => ({
  onkeydown: (event) => event.key === "Enter" && enter(),
  onfocusout: (event) => (event.currentTarget as Element).contains(event.relatedTarget as Node) || enter(),
});

/** Lets a button be clicked again and again. All others ignore the second click of a double click. */
export const REPEATS = { "data-repeats": true };

export const searchBox = (value: string, search: (text: string) => unknown, props: Props = {}) =>
  h("input.search", {
    type: "search",
    placeholder: "Find a column",
    "aria-label": "Find a column",
    value,
    oninput: (event) => search(valueIn(event)),
    ...props,
  });

export const chip = (
  label: Child,
  title: string,
  remove?: [string, () => unknown] | false,
  props: Props = {},
) => h("span.chip", { title, ...props }, h("span.clip", {}, label), remove && iconButton("close", ...remove));

export const meter = (share: number, props: Props = {}) =>
  h("span.meter", props, h("span", { style: `width:${100 * Math.max(share, 0)}%` }));

export const blank = (title: string, ...body: Child[]) =>
  h(".blank", {}, h("h2", {}, title), h("p", {}, body));

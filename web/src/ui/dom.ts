// Views describe elements, and `patch` brings the page in line. Text only ever becomes text nodes.

type Handlers = {
  [Name in keyof HTMLElementEventMap as `on${Name}`]?: (event: HTMLElementEventMap[Name]) => unknown;
};

/** `key` tells an element from the one that stood in its place. `after` runs once it is up to date. */
export type Props = Handlers & {
  key?: string;
  after?: (element: HTMLElement, isNew: boolean) => void;
  [attribute: string]: unknown;
};

export interface View {
  tag: string;
  props: Props;
  children: (View | string)[];
}

export type Child = View | string | false | null | undefined | Child[];

const SVG = "http://www.w3.org/2000/svg";
const shown = new WeakMap<Node, View>();

/** `selector` is a tag with any classes, such as "button.primary". */
export function h(selector: string, props: Props = {}, ...children: Child[]): View {
  const [tag, ...classes] = selector.split(".");
  if (props.class) classes.push(String(props.class));
  const flat = (children as unknown[]).flat(Infinity) as (View | string | false | null | undefined)[];
  // A hidden child keeps its place as empty text, so that its siblings keep their elements.
  return {
    tag: tag || "div",
    props: { ...props, class: classes.join(" ") || undefined },
    children: flat.map((child) => child || ""),
  };
}

export function patch(parent: Element | ShadowRoot, children: (View | string)[]): void {
  const keys = new Set(children.map((child) => (typeof child === "string" ? undefined : child.props.key)));
  let node = parent.firstChild;
  for (const child of children) {
    node = skipTo(node, child);
    const fits = node !== null && matches(node, child);
    const own = node && fits ? node : create(child, parent);
    if (!node) parent.append(own);
    else if (!fits && keyOf(node) !== undefined && keys.has(keyOf(node))) node.before(own);
    else if (!fits) node.replaceWith(own);
    if (typeof child !== "string") update(own as HTMLElement, child);
    else if (own.nodeValue !== child) own.nodeValue = child;
    node = own.nextSibling;
  }
  while (node) {
    const surplus = node;
    node = node.nextSibling;
    surplus.remove();
  }
}

const keyOf = (node: Node) => shown.get(node)?.props.key;

/** Drops the nodes before the child's own, if it has one, so that a list can scroll without being rebuilt. */
function skipTo(node: ChildNode | null, child: View | string): ChildNode | null {
  if (typeof child === "string" || child.props.key === undefined) return node;
  let own = node;
  while (own && keyOf(own) !== child.props.key) own = own.nextSibling;
  if (!own || own === node) return node;
  while (own.previousSibling !== node) own.previousSibling?.remove();
  node?.remove();
  return own;
}

function matches(node: Node, child: View | string): boolean {
  if (typeof child === "string") return node.nodeType === Node.TEXT_NODE;
  const old = shown.get(node);
  return old?.tag === child.tag && old.props.key === child.props.key;
}

function create(child: View | string, parent: Node): ChildNode {
  if (typeof child === "string") return document.createTextNode(child);
  const isSvg = child.tag === "svg" || parent instanceof SVGElement;
  return isSvg ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

function update(element: HTMLElement, view: View): void {
  const old = shown.get(element);
  if (old === view) return;
  shown.set(element, view);
  patch(element, view.children);
  for (const name in { ...old?.props, ...view.props }) {
    const value = view.props[name];
    // A control always shows its given value. One that is typed into is given what was typed.
    const now = name === "value" || name === "checked" ? Reflect.get(element, name) : old?.props[name];
    if (!old || value !== now) set(element, name, value);
  }
  view.props.after?.(element, !old);
}

function set(element: HTMLElement, name: string, value: unknown): void {
  if (name === "key" || name === "after") return;
  if (name.startsWith("on")) element.addEventListener(name.slice(2), dispatch);
  else if (name === "value" || name === "checked") Reflect.set(element, name, value ?? null);
  else if (name === "style") element.style.cssText = String(value ?? "");
  else if (value === undefined || (value === false && !name.startsWith("aria-")))
    element.removeAttribute(name);
  else element.setAttribute(name, String(value));
}

/** One listener for all, which calls the handler of the view that is shown now. */
function dispatch(event: Event): void {
  const handler = shown.get(event.currentTarget as Node)?.props[`on${event.type}`];
  if (typeof handler === "function") handler(event);
}

const tokens = new WeakMap<Element, string>();

/** Scrolls back to the start whenever `token` changes. */
export function rewind(element: Element, token: string): void {
  if (tokens.has(element) && tokens.get(element) !== token) element.scrollTo(0, 0);
  tokens.set(element, token);
}

/** If `change` takes away the control that has the keyboard, that goes to its `data-twin` or to the frame. */
export function keepingFocus(root: ShadowRoot, change: () => void): void {
  const before = root.activeElement as HTMLElement | null;
  const twin = before?.dataset.twin;
  change();
  const now = root.activeElement as HTMLElement | null;
  if (!before || (now && now !== before)) return;
  if (now && now.dataset.twin === twin && !now.matches(":disabled, [inert] *")) return;
  const found = twin && root.querySelector<HTMLElement>(`[data-twin="${CSS.escape(twin)}"]`);
  (found || root.querySelector<HTMLElement>(".app"))?.focus({ preventScroll: true });
}

export function valueIn(event: Event): string {
  return (event.target as HTMLInputElement).value;
}

import { bucketsView } from "./buckets/view";
import type { Connector } from "./connectors/connector";
import { selectionPanel } from "./selection/panel";
import { suggestionsPanel } from "./selection/suggestions";
import { header } from "./shell/header";
import { help } from "./shell/help";
import { onKey } from "./shell/keys";
import { rowsBar } from "./shell/rows";
import { toast } from "./shell/status";
import { Store } from "./store";
import { stripesView } from "./stripes/view";
import { subgroupsView } from "./subgroups/view";
import { DARK, variables } from "./ui/colours";
import { blank } from "./ui/controls";
import { type Child, h, patch } from "./ui/dom";
import { FONT } from "./ui/measure";

declare const STYLES: string;

const TABS = { stripes: stripesView, buckets: bucketsView, subgroups: subgroupsView };

/** Draws the workbench in a shadow root, which keeps a notebook's styles and ours apart. */
export function mount(host: HTMLElement, connector: Connector, isPage: boolean) {
  const root = host.attachShadow({ mode: "open" });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLES);
  root.adoptedStyleSheets = [sheet];

  let isDue = false;
  const redraw = () => {
    if (isDue) return;
    isDue = true;
    queueMicrotask(() => {
      isDue = false;
      patch(root, [app(store)]);
    });
  };
  const store = new Store(connector, redraw, isPage);

  const stop = new AbortController();
  const options = { signal: stop.signal };
  const surface = isPage ? document.body : host;
  surface.addEventListener("keydown", (event) => onKey(store, event, root), options);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw, options);
  // Another tab may have changed the analysis.
  if (isPage) addEventListener("focus", () => store.send({ ask: "overview" }), options);
  const watchers = [new ResizeObserver(redraw), new MutationObserver(redraw)] as const;
  watchers[0].observe(host);
  watchers[1].observe(document.body, { attributeFilter: ["data-jp-theme-light"] });

  store.send({ ask: "overview" });
  const close = () => {
    stop.abort();
    for (const watcher of watchers) watcher.disconnect();
  };
  return { store, close };
}

function app(store: Store) {
  const closePopover = (event: Event) => {
    if (store.ui.popover && !(event.target as Element).closest(".anchor")) store.touch({ popover: null });
  };
  const content = store.overview
    ? body(store)
    : blank("Striate", store.ui.toast?.text ?? "Opening the table…");
  const props = {
    class: [store.palette === DARK && "dark", !store.isPage && "framed"].filter(Boolean).join(" "),
    style: `${variables(store.palette)};font-family:${FONT}`,
    tabindex: -1,
    "aria-busy": store.isBusy,
    onpointerdown: closePopover,
  };
  return h(".app", props, content);
}

function body(store: Store): Child {
  const { tab, panel } = store.preferences;
  return [
    header(store),
    rowsBar(store),
    h(
      ".body",
      {},
      h("main", { key: tab }, TABS[tab](store)),
      panel && tab !== "subgroups" && h("aside", {}, suggestionsPanel(store), selectionPanel(store)),
    ),
    toast(store),
    store.ui.help && help(store),
  ];
}

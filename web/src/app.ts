import { bucketsView } from "./buckets/view";
import { compareView } from "./compare/view";
import type { Connector } from "./connectors/connector";
import { selectionPanel } from "./selection/panel";
import { suggestionsPanel } from "./selection/suggestions";
import { header } from "./shell/header";
import { help } from "./shell/help";
import { onKey } from "./shell/keys";
import { rowsBar } from "./shell/rows";
import { notices, toast, working } from "./shell/status";
import { type Place, Store } from "./store";
import { stripesView } from "./stripes/view";
import { subgroupsView } from "./subgroups/view";
import { printed, summaryView } from "./summary/view";
import { DARK, variables } from "./ui/colours";
import { blank } from "./ui/controls";
import { type Child, h, keepingFocus, patch } from "./ui/dom";
import { FONT } from "./ui/measure";

declare const STYLES: string;

const TABS = {
  summary: summaryView,
  stripes: stripesView,
  buckets: bucketsView,
  subgroups: subgroupsView,
  compare: compareView,
};

const PRINTED = ["stripes", "selection", "suggestions", "subgroups", "comparison"] as const;

/** Draws the workbench in a shadow root, which keeps a notebook's styles and ours apart. */
export function mount(host: HTMLElement, connector: Connector, place: Place) {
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
      keepingFocus(root, () => patch(root, [app(store)]));
    });
  };
  const store = new Store(connector, redraw, place);
  const { isPage } = store;

  const stop = new AbortController();
  const options = { signal: stop.signal };
  const surface = isPage ? document.body : host;
  surface.addEventListener("keydown", (event) => onKey(store, event, root), options);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw, options);
  if (place === "report") {
    addEventListener("beforeprint", () => store.touch({ isPrinting: true }), options);
    addEventListener("afterprint", () => store.touch({ isPrinting: false }), options);
  }
  root.addEventListener("click", ignoreSecondClick, { ...options, capture: true });
  const watchers = [new ResizeObserver(redraw), new MutationObserver(redraw)] as const;
  watchers[0].observe(host);
  watchers[1].observe(document.body, { attributeFilter: ["data-jp-theme-light"] });

  // Each question makes a notebook's kernel look busy, so a widget asks only while it is in use.
  const isWatched = () => (isPage ? !document.hidden : host.matches(":hover, :focus-within"));
  store.during(store.link.change({ ask: "overview" }));
  store.link.follow(isWatched, stop.signal);
  const close = () => {
    stop.abort();
    for (const watcher of watchers) watcher.disconnect();
  };
  return { store, close };
}

/** By then the first has done its work, and something else may lie under the pointer. */
function ignoreSecondClick(event: Event): void {
  const isSecond = (event as MouseEvent).detail > 1;
  if (isSecond && !(event.target as Element).closest("[data-repeats], label, input")) event.stopPropagation();
}

function app(store: Store) {
  const closePopover = (event: Event) => {
    if (store.ui.popover && !(event.target as Element).closest(".anchor")) store.touch({ popover: null });
  };
  const content = store.overview ? body(store) : blank("Striate", store.link.lost ?? "Opening the table…");
  const props = {
    class: [store.palette === DARK && "dark", !store.isPage && "framed", store.ui.isPrinting && "printing"]
      .filter(Boolean)
      .join(" "),
    style: `${variables(store.palette)};font-family:${FONT}`,
    tabindex: -1,
    "aria-busy": store.isBusy,
    onpointerdown: closePopover,
  };
  return h(".app", props, content);
}

function body(store: Store): Child {
  // Printing cannot wait for answers, so a report has them all at hand.
  if (!store.canEdit) for (const ask of PRINTED) store.read({ ask });
  if (store.ui.isPrinting) return printed(store);
  const { tab, panel } = store.preferences;
  const hasPanel = panel && (tab === "stripes" || tab === "buckets");
  // The saved analysis is whole only with its selection, whether or not that is shown.
  if (store.overview.saved_to) store.read({ ask: "selection" });
  return [
    h(
      ".sheet",
      { inert: store.ui.help },
      header(store),
      notices(store),
      rowsBar(store),
      h(
        ".body",
        {},
        h("main", { key: tab }, TABS[tab](store)),
        hasPanel && h("aside", {}, suggestionsPanel(store), selectionPanel(store)),
      ),
    ),
    h(".floating", {}, working(store, hasPanel), toast(store)),
    store.ui.help && help(store),
  ];
}

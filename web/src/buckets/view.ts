// The Feature Partition View. Only the cards near the visible ones are drawn, and counted.
import type { Store } from "../store";
import { blank, searchBox } from "../ui/controls";
import { h, rewind } from "../ui/dom";
import { matches } from "../ui/format";
import { bucketCard } from "./card";

const CARD_HEIGHT = 226;

export function bucketsView(store: Store) {
  const { search } = store.preferences;
  const { columns, focus } = store.overview;
  const found = columns.map(({ name }) => name).filter((name) => matches(name, search));
  const names = found.toSorted((one, other) => Number(other === focus) - Number(one === focus));
  const first = Math.max(Math.min(Math.floor(store.ui.bucketScroll / CARD_HEIGHT), names.length) - 1, 0);
  const visible = names.slice(first, first + Math.ceil(innerHeight / CARD_HEIGHT) + 3);

  const cards = visible.map((name, offset) =>
    h(
      ".slot",
      { key: name, style: `top:${(first + offset) * CARD_HEIGHT}px;height:${CARD_HEIGHT}px` },
      bucketCard(store, name),
    ),
  );
  const scroller = {
    after(element: HTMLElement, isNew: boolean) {
      rewind(element, JSON.stringify([search, focus]));
      if (isNew && store.ui.bucketScroll) store.touch({ bucketScroll: 0 });
    },
    onscroll: (event: Event) => store.touch({ bucketScroll: (event.target as Element).scrollTop }),
  };
  const how = store.canEdit
    ? " Drag boundaries, values and bars, or click a bar to split, merge or delete it."
    : "";
  return [
    h(
      ".toolbar",
      {},
      h(
        "p.caption",
        {},
        `The stripes and the selection rest on these buckets; subgroups make their own cuts.${how}`,
      ),
      searchBox(search, (text) => store.prefer({ search: text })),
    ),
    names.length
      ? h(
          ".cards",
          scroller,
          h("div", { style: `position:relative;height:${names.length * CARD_HEIGHT}px` }, cards),
        )
      : blank("No column matches", "Change or clear the search."),
  ];
}

import type { RuleUse, SubgroupsView, SubgroupView } from "../protocol";
import type { Store } from "../store";
import { curveChart, intervalChart } from "../ui/charts";
import { comparisonChart, comparisonList } from "../ui/comparison";
import { button } from "../ui/controls";
import { h } from "../ui/dom";
import { conditions } from "./conditions";

const MAX_CHARTS = 4;
const MAX_LISTED_CLASSES = 6;

export function subgroupCard(store: Store, found: SubgroupsView, own: SubgroupView) {
  const rank = own.line.number;
  const subgroup = own.key;
  const use = (how: RuleUse) => async () => {
    if ((await store.send({ ask: "subgroup", subgroup, use: how })) && how === "show")
      store.prefer({ tab: "stripes" });
  };
  const figures = own.figures.map(({ label, value, remark }) =>
    h(
      "div",
      {},
      h("dt.quiet.clip", { title: label }, label),
      h("dd", {}, value && h("b", {}, value), h("span.quiet", {}, remark)),
    ),
  );
  const charts = found.targets.slice(0, MAX_CHARTS).map(({ name, labels, shares, ends }, index) => {
    const mine = own.shares[index] ?? [];
    const chart = ends
      ? comparisonChart(labels, mine, shares, ends)
      : comparisonList(labels, mine, shares, MAX_LISTED_CLASSES);
    const caption =
      !ends && labels.length > MAX_LISTED_CLASSES ? `${name}: the classes that differ most` : name;
    return h("figure", {}, h("figcaption.quiet.clip", {}, caption), chart);
  });
  const actions = h(
    ".moves",
    {},
    button("Show as a stripe", use("show"), { disabled: !own.size }),
    button("Keep only these", use("keep"), { disabled: !own.size }),
    button("Switch off", use("exclude"), { disabled: !own.size }),
    own.edited && button("Undo my edits", () => store.send({ ask: "restore", subgroup }), { class: "plain" }),
  );
  return h(
    "article.card.subgroup",
    { key: subgroup, "aria-label": `Subgroup ${rank}` },
    h("span.rank", {}, String(rank)),
    h(
      ".about",
      {},
      conditions(store, own, found.search?.targets ?? []),
      h("dl.figures", {}, figures),
      store.canEdit && actions,
    ),
    h(
      ".charts",
      {},
      found.curves ? curveChart(found.curves, own.curve) : charts.length ? charts : against(found, own),
    ),
  );
}

const against = ({ noun }: SubgroupsView, { line }: SubgroupView) =>
  h(
    "figure",
    {},
    h("figcaption.quiet.clip", {}, `${noun} against that of all rows`),
    intervalChart(line.mark),
  );

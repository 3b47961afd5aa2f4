// Some rows' histogram against that of all rows, both as shares.
import { h } from "./dom";
import { percent } from "./format";

export const comparisonKey = (own: string, usual = "All active rows") =>
  h(".key", {}, h("span.swatch.own"), own, h("span.swatch.all"), usual);

/** One line to a bucket, for reading exact shares. Of more than `room` buckets, those that differ most. */
export function comparisonList(labels: string[], own: number[], all: number[], room: number) {
  const max = Math.max(...own, ...all) || 1;
  const gap = (index: number) => Math.abs((own[index] ?? 0) - (all[index] ?? 0));
  const listed = new Set([...all.keys()].sort((one, other) => gap(other) - gap(one)).slice(0, room));
  const lines = labels.map((label, index) => {
    const [mine = 0, whole = 0] = [own[index], all[index]];
    if (!whole || !listed.has(index)) return null;
    const bar = (kind: string, share: number) =>
      h(`span.${kind}`, { style: `width:${(100 * share) / max}%` });
    return [
      h("span.clip", { title: label }, label),
      h(".pair", {}, bar("all", whole), bar("own", mine)),
      h("b", {}, percent(mine)),
      h("span.quiet", {}, percent(whole)),
    ];
  });
  return h(".comparison", {}, lines);
}

/** Upright and compact, for seeing the shape. */
export function comparisonChart(labels: string[], own: number[], all: number[], ends: string[]) {
  const max = Math.max(...own, ...all) || 1;
  const bars = labels.map((label, index) => {
    const [mine = 0, whole = 0] = [own[index], all[index]];
    const bar = (kind: string, share: number) =>
      h(`span.${kind}`, { style: `height:${(100 * share) / max}%` });
    const title = `${label}: ${percent(mine)} of the subgroup, ${percent(whole)} of all`;
    return h(".pair", { title }, bar("all", whole), bar("own", mine));
  });
  return h(
    ".shape",
    {},
    h(".bars", {}, bars),
    h(
      ".ends.quiet",
      {},
      ends.map((end) => h("span.clip", {}, end)),
    ),
  );
}

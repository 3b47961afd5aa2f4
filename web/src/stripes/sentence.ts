import type { PartitionBucket } from "../protocol";
import { type Child, h } from "../ui/dom";
import { percent } from "../ui/format";

// Shares that differ by less, and by less than half of themselves, look alike.
const SLIGHT = 0.03;

/** Names the bucket that a stripe has most in excess, and one that it clearly lacks. */
export function whatDiffers(name: string, buckets: PartitionBucket[], own: number[], all: number[]): Child {
  const gaps = own.map((share, index) => share - (all[index] ?? 0));
  const isSlight = (gap: number, index: number) =>
    Math.abs(gap) < Math.min(SLIGHT, Math.max((all[index] ?? 0) / 2, SLIGHT / 3));
  if (gaps.every(isSlight)) return [h("b", {}, name), " looks much the same here as in all rows."];
  const [max, min] = [gaps.indexOf(Math.max(...gaps)), gaps.indexOf(Math.min(...gaps))];
  const figures = (index: number) => [percent(own[index] ?? 0), percent(all[index] ?? 0)];
  const [more, fewer] = [figures(max), figures(min)];
  return [
    h("b", {}, buckets[max]?.text),
    ` in ${more[0]} of these rows, against ${more[1]} of all. `,
    buckets.length > 2 &&
      Math.min(...gaps) < -Math.max(...gaps) / 3 && [
        h("b", {}, buckets[min]?.text),
        ` is rarer: ${fewer[0]} against ${fewer[1]}.`,
      ],
  ];
}

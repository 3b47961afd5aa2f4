import type { Change } from "../protocol";
import { h } from "../ui/dom";
import { count } from "../ui/format";

const MAX_NAMED = 4;

export function changeLines({ enter, leave }: Change, entering: string, leaving: string) {
  if (!enter.length && !leave.length) return h("p.quiet", {}, "The selection stays the same.");
  const line = (label: string, kind: string, names: string[]) =>
    names.length > 0 &&
    h(
      `p.names.${kind}`,
      { title: names.join(", ") },
      h("span.quiet", {}, label),
      names.slice(0, MAX_NAMED).map((name) => h("span.tag.clip", {}, name)),
      names.length > MAX_NAMED && h("span.quiet", {}, `and ${count(names.length - MAX_NAMED)} more`),
    );
  return [line(entering, "enter", enter), line(leaving, "leave", leave)];
}

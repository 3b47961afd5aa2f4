// All that the views know. They read it while drawing, and it fetches whatever is missing or out of date.

import type { Command, Connector, Query } from "./connectors/connector";
import { Drafts } from "./drafts";
import { Link, pause } from "./link";
import { DEFAULTS, type Preferences, recall, remember } from "./preferences";
import type { Answers, Overview } from "./protocol";
import { DARK, LIGHT, type Palette } from "./ui/colours";
import { Kept } from "./ui/kept";
import { INITIAL_UI, type UiState } from "./uiState";

const TOAST_MS = 7000;
// Slow queries wait for the heat map and a moment more, so that it has the processor first.
const DELAY_MS: Partial<Record<Query["ask"], number>> = { selection: 40, suggestions: 500 };
export const JOBS = ["search", "compare"] as const;

export type Place = "browser" | "notebook" | "report";

interface Entry {
  ask: string;
  /** The latest attempt, which is replaced to call it off. */
  attempt?: { stamp: string; done?: Promise<void>; isStopped?: boolean };
  stamp?: string;
  value?: unknown;
  error?: string;
}

/** While `isStale`, `value` is the previous answer. If `isStopped`, no new one is on its way. */
export interface Reading<Value> {
  value?: Value;
  error?: string;
  isStale: boolean;
  isStopped: boolean;
}

export class Store {
  overview!: Overview;
  ui: UiState = INITIAL_UI;
  preferences: Preferences;
  readonly kept = new Kept();
  readonly link: Link;
  readonly drafts: Drafts;
  private counting: Promise<unknown> = Promise.resolve();
  private entries = new Map<string, Entry>();
  private pending = 0;
  private toastTimer = 0;

  constructor(
    connector: Connector,
    readonly redraw: () => void,
    readonly place: Place,
  ) {
    this.preferences = this.isPage
      ? recall({ ...DEFAULTS, tab: this.canEdit ? "stripes" : "summary" })
      : DEFAULTS;
    this.drafts = new Drafts(redraw);
    this.link = new Link(connector, {
      isWorking: () => this.isBusy || JOBS.some((job) => this.overview?.[job]?.running),
      onOverview: (overview) => this.adopt(overview),
      onRecovery: () => this.resume(),
      redraw,
    });
  }

  get canEdit(): boolean {
    return this.place !== "report";
  }

  get isPage(): boolean {
    return this.place !== "notebook";
  }

  get isBusy(): boolean {
    return this.pending > 0;
  }

  get palette(): Palette {
    if (this.ui.isPrinting) return LIGHT;
    const notebook = document.body.dataset.jpThemeLight;
    const isDarkAround = notebook ? notebook === "false" : matchMedia("(prefers-color-scheme: dark)").matches;
    return (this.preferences.theme ? this.preferences.theme === "dark" : isDarkAround) ? DARK : LIGHT;
  }

  touch(change: Partial<UiState>): void {
    this.ui = { ...this.ui, ...change };
    this.redraw();
  }

  prefer(change: Partial<Preferences>): void {
    this.preferences = { ...this.preferences, ...change };
    if (this.isPage) remember(this.preferences);
    this.touch({ cursor: null });
  }

  say(text: string, isError = false): void {
    clearTimeout(this.toastTimer);
    this.toastTimer = setTimeout(() => this.touch({ toast: null }), TOAST_MS);
    this.touch({ toast: { text, isError } });
  }

  /** Resolves to whether it was accepted. */
  async send(command: Command): Promise<boolean> {
    const { answer, error } = await this.during(this.link.send(command));
    if (error) this.say(error, true);
    return Boolean(answer);
  }

  /** The control of this `key` shows the `value` until the command is refused, or `shownBy` has caught up. */
  edit(key: string, value: unknown, command: Command, shownBy: Query): Promise<void> {
    return this.drafts.during(key, value, async () => {
      if (!(await this.send(command))) return;
      for (let now = this.read(shownBy); now.isStale && !now.isStopped; now = this.read(shownBy))
        await this.entry(shownBy).attempt?.done;
    });
  }

  cancel(tasks: string[]): void {
    for (const entry of this.entries.values()) {
      const { ask, attempt, stamp } = entry;
      if (attempt && attempt.stamp !== stamp && tasks.includes(ask))
        entry.attempt = { stamp: attempt.stamp, isStopped: true };
    }
    this.during(this.link.change({ ask: "cancel", tasks }));
  }

  /** Asks again for all that was stopped. */
  resume(): void {
    for (const entry of this.entries.values()) if (entry.attempt?.isStopped) entry.attempt = undefined;
    this.redraw();
  }

  read<Asked extends Query>(query: Asked): Reading<Answers[Asked["ask"]]> {
    const stamp = this.overview.stamps[query.ask] ?? "";
    const entry = this.entry(query);
    const isStale = entry.stamp !== stamp;
    if (entry.attempt?.stamp !== stamp) {
      entry.attempt = { stamp };
      if (isStale) entry.attempt.done = this.during(this.fetch(query, entry));
      if (query.ask === "stripes") this.counting = entry.attempt.done ?? this.counting;
    }
    const value = entry.value as Answers[Asked["ask"]];
    return { value, error: isStale ? undefined : entry.error, isStale, isStopped: !!entry.attempt.isStopped };
  }

  /** Shows the page as busy, with progress, until the work is done. */
  async during<Value>(work: Promise<Value>): Promise<Value> {
    this.pending++;
    this.redraw();
    try {
      return await work;
    } finally {
      this.pending--;
      this.redraw();
    }
  }

  private entry(query: Query): Entry {
    const key = JSON.stringify(query);
    const entry = this.entries.get(key) ?? { ask: query.ask };
    this.entries.set(key, entry);
    return entry;
  }

  private async fetch(query: Query, entry: Entry): Promise<void> {
    const { attempt } = entry;
    if (query.ask in DELAY_MS && this.canEdit) {
      await this.counting;
      await pause(DELAY_MS[query.ask]);
    }
    if (!attempt || entry.attempt !== attempt) return;
    const { answer, error, stamp, lost } = await this.link.ask(query);
    if (entry.attempt !== attempt) return;
    if (!lost && stamp !== attempt.stamp && (stamp || !error)) {
      // The analysis moved on meanwhile, perhaps in another window.
      attempt.isStopped = !(await this.link.change({ ask: "overview" })).answer;
      if (entry.attempt === attempt && !attempt.isStopped) entry.attempt = undefined;
    } else if (answer === undefined && !error) attempt.isStopped = true;
    else Object.assign(entry, { stamp: attempt.stamp, value: answer, error });
  }

  private adopt(overview: Overview): void {
    const rests = ({ stamps }: Overview) => `${stamps.partition} ${stamps.subgroups} ${stamps.comparison}`;
    const hasMovedOn = this.overview && rests(this.overview) !== rests(overview);
    this.overview = overview;
    this.touch(hasMovedOn ? { failures: {} } : {});
    // A failure is shown beside the form that caused it, until either that or the analysis changes.
    for (const name of JOBS) {
      const { failure, form } = overview[name] ?? {};
      if (!failure || failure === this.ui.failures[name]) continue;
      const { failures, forms } = this.ui;
      this.touch({ failures: { ...failures, [name]: failure }, forms: { [name]: form, ...forms } });
      this.cancel([name]);
    }
  }
}

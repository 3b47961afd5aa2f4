// All that the views know. They read it while drawing, and it fetches whatever is missing or out of date.

import type { Command, Connector, Query } from "./connectors/connector";
import { DEFAULTS, type Preferences, recall, remember } from "./preferences";
import type { Answers, Overview, Progress, Status } from "./protocol";
import { DARK, LIGHT, type Palette } from "./ui/colours";
import { Kept } from "./ui/kept";
import { INITIAL_UI, type UiState } from "./uiState";

const POLL_MS = 300;
const TOAST_MS = 7000;
// Slow queries wait for the heat map and a moment more, so that it has the processor first.
const DELAY_MS: Partial<Record<Query["ask"], number>> = { selection: 40, suggestions: 500 };

interface Entry {
  wanted: string;
  stamp?: string;
  value?: unknown;
  error?: string;
}

/** While `isStale`, `value` is the previous answer. */
export interface Reading<Value> {
  value?: Value;
  error?: string;
  isStale: boolean;
}

export class Store {
  overview!: Overview;
  ui: UiState = INITIAL_UI;
  preferences: Preferences;
  progress: Progress[] = [];
  readonly kept = new Kept();
  private counting: Promise<unknown> = Promise.resolve();
  private entries = new Map<string, Entry>();
  private commands: Promise<unknown> = Promise.resolve();
  private pending = 0;
  private isPolling = false;
  private toastTimer = 0;

  constructor(
    readonly connector: Connector,
    readonly redraw: () => void,
    readonly isPage: boolean,
  ) {
    this.preferences = isPage ? recall() : DEFAULTS;
  }

  get canEdit(): boolean {
    return !this.overview.foci;
  }

  get isBusy(): boolean {
    return this.pending > 0;
  }

  get palette(): Palette {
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
    this.touch({ cursor: null, bucketScroll: 0 });
  }

  say(text: string, isError = false): void {
    clearTimeout(this.toastTimer);
    if (this.overview) this.toastTimer = setTimeout(() => this.touch({ toast: null }), TOAST_MS);
    this.touch({ toast: { text, isError } });
  }

  adopt(overview: unknown): void {
    this.overview = overview as Overview;
    if (this.overview.searching) this.poll();
    this.redraw();
  }

  /** Commands go one at a time, in the order given. Resolves to whether it was accepted. */
  send(command: Command): Promise<boolean> {
    const sent = this.commands.then(async () => {
      const { answer, error } = await this.connector(command);
      if (error) this.say(error, true);
      else if (answer) this.adopt(answer);
      return !error;
    });
    this.commands = sent;
    return this.during(sent);
  }

  read<Asked extends Query>(query: Asked): Reading<Answers[Asked["ask"]]> {
    const key = JSON.stringify(query);
    const stamp = this.overview.stamps[query.ask] ?? "";
    const entry = this.entries.get(key) ?? { wanted: "" };
    this.entries.set(key, entry);
    if (entry.wanted !== stamp) {
      entry.wanted = stamp;
      const fetched = this.during(this.fetch(query, entry, stamp));
      if (query.ask === "stripes") this.counting = fetched;
    }
    const isStale = entry.stamp !== stamp;
    return { value: entry.value as Answers[Asked["ask"]], error: isStale ? undefined : entry.error, isStale };
  }

  /** Shows the page as busy, with progress, until the work is done. */
  async during<Value>(work: Promise<Value>): Promise<Value> {
    this.pending++;
    this.poll();
    this.redraw();
    try {
      return await work;
    } finally {
      this.pending--;
      this.redraw();
    }
  }

  private async fetch(query: Query, entry: Entry, stamp: string): Promise<void> {
    if (query.ask in DELAY_MS && this.canEdit) {
      await this.counting;
      await pause(DELAY_MS[query.ask]);
    }
    if (entry.wanted !== stamp) return;
    const reply = await this.connector(query);
    if (entry.wanted !== stamp) return;
    if (reply.stamp === stamp || reply.error)
      Object.assign(entry, { stamp, value: reply.answer, error: reply.error });
    else {
      // The analysis moved on meanwhile, perhaps in another tab.
      if (await this.send({ ask: "overview" })) entry.wanted = "";
    }
  }

  private async poll(): Promise<void> {
    if (this.isPolling) return;
    this.isPolling = true;
    await pause(POLL_MS);
    while (this.pending || this.overview?.searching) {
      const { answer } = await this.connector({ ask: "progress" });
      if (!answer) break;
      const { tasks, searching } = answer as Status;
      this.progress = tasks;
      if (this.overview?.searching && !searching) await this.send({ ask: "overview" });
      this.redraw();
      await pause(POLL_MS);
    }
    this.isPolling = false;
    this.progress = [];
    this.redraw();
  }
}

const pause = (milliseconds?: number) => new Promise((resolve) => setTimeout(resolve, milliseconds));

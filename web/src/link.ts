// The line to Python: commands in order, progress, other windows' changes, and whether it is still there.

import type { Command, Connector, Reply } from "./connectors/connector";
import type { Overview, Progress, Request, Status } from "./protocol";

const [BUSY_POLL_MS, IDLE_POLL_MS] = [300, 1000];

interface Listener {
  /** Whether work is under way, so that its progress is wanted. */
  isWorking(): boolean;
  onOverview(overview: Overview): void;
  onRecovery(): void;
  redraw(): void;
}

export class Link {
  /** Why Python cannot be reached, for as long as that is so. */
  lost: string | null = null;
  progress: Progress[] = [];
  private revision = -1;
  private window = Math.random().toString(36).slice(2);
  private sent = 0;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private connector: Connector,
    private listener: Listener,
  ) {}

  async ask(request: Request): Promise<Reply> {
    const reply = await this.connector(request);
    const wasLost = this.lost;
    this.lost = reply.lost ?? null;
    if (this.lost) this.progress = [];
    if (wasLost && !this.lost) this.listener.onRecovery();
    if (wasLost !== this.lost) this.listener.redraw();
    return reply;
  }

  /** For a request that is answered with the overview. */
  async change(request: Request): Promise<Reply> {
    const reply = await this.ask(request);
    if (reply.answer) this.adopt(reply.answer as Overview);
    return reply;
  }

  /** Commands go one at a time, in the order given. Each names the revision that was on screen. */
  send(command: Command): Promise<Reply> {
    const origin = { window: this.window, number: this.sent++, revision: this.revision };
    const reply = this.queue.then(() =>
      this.lost ? { lost: this.lost } : this.change({ ...command, origin }),
    );
    this.queue = reply;
    return reply;
  }

  /** Replies may overtake each other. */
  adopt(overview: Overview): void {
    if (overview.revision < this.revision) return;
    this.revision = overview.revision;
    this.listener.onOverview(overview);
  }

  /** Asks for news until stopped: often while there is work, and otherwise if the page `isWatched`. */
  async follow(isWatched: () => boolean, stop: AbortSignal): Promise<void> {
    for (let last = performance.now(); !stop.aborted; await pause(BUSY_POLL_MS)) {
      const isIdleDue = performance.now() - last > IDLE_POLL_MS && (this.lost || isWatched());
      if (!(isIdleDue || (!this.lost && (this.progress.length || this.listener.isWorking())))) continue;
      await this.poll();
      last = performance.now();
    }
  }

  private async poll(): Promise<void> {
    const status = (await this.ask({ ask: "progress" })).answer as Status | undefined;
    if (!status) return;
    if (this.progress.length || status.tasks.length) this.listener.redraw();
    this.progress = status.tasks;
    if (status.revision > this.revision) await this.change({ ask: "overview" });
  }
}

export const pause = (milliseconds?: number) => new Promise((resolve) => setTimeout(resolve, milliseconds));

import type { Answers, Cancel, Export, Poll, Request } from "../protocol";

export type Query = Extract<Request, { ask: keyof Answers }>;

/** Each is answered with the new overview. */
export type Command = Exclude<Request, Query | Poll | Export | Cancel>;

/**
 * `stamp` is that of the state in which a query was answered, and `lost` says why Python was not reached.
 * With neither an answer nor an error, the work was cancelled.
 */
export interface Reply {
  answer?: unknown;
  stamp?: string;
  error?: string;
  lost?: string;
  file?: File;
}

/** The one way in which the page reaches the analysis: over HTTP, through a notebook, or inside a report. */
export type Connector = (request: Request) => Promise<Reply>;

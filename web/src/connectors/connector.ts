import type { ColumnQuery, Export, Poll, Request, ViewQuery } from "../protocol";

export type Query = ViewQuery | ColumnQuery;

/** Each is answered with the new overview. */
export type Command = Exclude<Request, Query | Poll | Export>;

/** With none of its keys, the work was cancelled. `stamp` is that of the state in which a query was answered. */
export interface Reply {
  answer?: unknown;
  stamp?: string;
  error?: string;
  file?: File;
}

/** The one way in which the page reaches the analysis: over HTTP, through a notebook, or inside a report. */
export type Connector = (request: Request) => Promise<Reply>;

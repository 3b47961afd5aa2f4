import type { Connector, Reply } from "./connector";

/** The part of anywidget's model that we use. */
export interface Model {
  get(name: "height"): number;
  send(message: unknown): void;
  on(event: "msg:custom" | "change:height", listener: Listener): void;
  off(event: "msg:custom" | "change:height", listener: Listener): void;
}

type Message = { tag: string; reply: Reply; name?: string } | { heard: string };
type Listener = (message: Message, buffers: DataView<ArrayBuffer>[]) => void;

const SILENT = "The notebook's kernel does not answer: it is busy, or has been restarted.";
const CALL_MS = 30;
const PATIENCE_MS = 8000;

/**
 * The kernel speaks only when spoken to, so a view keeps calling while it waits for replies.
 * Every view of a widget hears every reply, so `onOthers` can follow what the other views do.
 */
export function widgetConnector(model: Model, onOthers: (reply: Reply) => void) {
  const waiting = new Map<string, (reply: Reply) => void>();
  const view = Math.random().toString(36).slice(2);
  let [sent, nextCall, deadline] = [0, 0, 0];

  const giveUp = () => {
    for (const resolve of waiting.values()) resolve({ lost: SILENT });
    waiting.clear();
    deadline = 0;
  };
  const call = (message: object = {}) => {
    deadline ||= setTimeout(giveUp, PATIENCE_MS);
    try {
      model.send({ view, ...message });
    } catch {
      giveUp(); // Its connection has been closed.
    }
  };
  const listener: Listener = (message, buffers) => {
    if ("tag" in message) {
      const { tag, reply, name } = message;
      (waiting.get(tag) ?? onOthers)(name === undefined ? reply : { file: new File(buffers, name) });
      waiting.delete(tag);
    } else if (message.heard === view) {
      clearTimeout(deadline);
      clearTimeout(nextCall);
      deadline = 0;
      nextCall = setTimeout(() => waiting.size && call(), CALL_MS);
    }
  };
  model.on("msg:custom", listener);

  const connector: Connector = (request) =>
    new Promise((resolve) => {
      const tag = `${view}-${sent++}`;
      waiting.set(tag, resolve);
      call({ tag, request });
    });
  return { connector, close: () => model.off("msg:custom", listener) };
}

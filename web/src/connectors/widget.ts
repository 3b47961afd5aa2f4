import type { Connector, Reply } from "./connector";

/** The part of anywidget's model that we use. */
export interface Model {
  get(name: "height"): number;
  send(message: unknown): void;
  on(event: "msg:custom" | "change:height", listener: Listener): void;
  off(event: "msg:custom" | "change:height", listener: Listener): void;
}

type Message = { tag: string; reply: Reply; name?: string };
type Listener = (message: Message, buffers: DataView<ArrayBuffer>[]) => void;

/** Every view of a widget hears every reply, so `onOthers` can follow what the other views do. */
export function widgetConnector(model: Model, onOthers: (reply: Reply) => void) {
  const waiting = new Map<string, (reply: Reply) => void>();
  const view = Math.random().toString(36).slice(2);
  let sent = 0;

  const listener: Listener = ({ tag, reply, name }, buffers) => {
    const resolve = waiting.get(tag) ?? onOthers;
    waiting.delete(tag);
    resolve(name === undefined ? reply : { file: new File(buffers, name) });
  };
  model.on("msg:custom", listener);

  const connector: Connector = (request) =>
    new Promise((resolve) => {
      const tag = `${view}-${sent++}`;
      waiting.set(tag, resolve);
      model.send({ tag, request });
    });
  return { connector, close: () => model.off("msg:custom", listener) };
}

import type { Connector } from "./connector";

const STOPPED = "The workbench has stopped. Start it again with `striate explore`.";

export function httpConnector(token: string): Connector {
  return async (request) => {
    try {
      const response = await fetch("/api", {
        method: "POST",
        headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
        body: JSON.stringify(request),
      });
      const name = response.headers.get("X-File-Name");
      if (name === null) return await response.json();
      return { file: new File([await response.blob()], decodeURIComponent(name)) };
    } catch {
      return { error: STOPPED };
    }
  };
}

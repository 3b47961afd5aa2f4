import type { Connector } from "./connector";

const STOPPED = "The workbench does not answer: it has stopped, or the connection is cut.";
const REPLACED = "The workbench of this page has stopped. Open the address that the new one printed.";
// A report of progress takes no work, so a late one means a connection that hangs.
const PATIENCE_MS = 15_000;

export function httpConnector(token: string): Connector {
  return async (request) => {
    try {
      const response = await fetch("/api", {
        method: "POST",
        headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
        body: JSON.stringify(request),
        signal: request.ask === "progress" ? AbortSignal.timeout(PATIENCE_MS) : null,
      });
      if (response.status === 403) return { lost: REPLACED };
      if (response.status === 503) return { lost: STOPPED };
      const name = response.headers.get("X-File-Name");
      if (name === null) return await response.json();
      return { file: new File([await response.blob()], decodeURIComponent(name)) };
    } catch {
      return { lost: STOPPED };
    }
  };
}

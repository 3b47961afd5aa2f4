// Saving, opening and exporting.

import type { Dialect } from "../preferences";
import type { Export } from "../protocol";
import type { Store } from "../store";
import { savePicture } from "../stripes/picture";
import { choice } from "../ui/controls";
import { h } from "../ui/dom";
import { download } from "../ui/download";
import { item, popover } from "../ui/popover";

// Half of the limit on a request, since the text grows when it is quoted.
const MAX_OPENED_BYTES = 4 << 20;

const DIALECTS: Record<Dialect, string> = {
  duckdb: "DuckDB",
  postgres: "PostgreSQL",
  mysql: "MySQL",
  tsql: "SQL Server",
  sqlite: "SQLite",
  bigquery: "BigQuery",
  snowflake: "Snowflake",
  spark: "Spark",
};

export async function save(store: Store, what: Export["what"]): Promise<void> {
  const { file, error } = await store.during(
    store.link.ask({ ask: "export", what, dialect: store.preferences.dialect }),
  );
  if (file) download(file);
  else if (error) store.say(error, true);
}

export function openAnalysis(store: Store): void {
  const input = Object.assign(document.createElement("input"), { type: "file", accept: ".json" });
  input.onchange = async () => {
    const file = input.files?.[0];
    if (!file) return;
    if (file.size > MAX_OPENED_BYTES) {
      return store.say(
        `${file.name} is over the limit of 4 MB here. Open it with \`striate explore --analysis\`.`,
        true,
      );
    }
    if (await store.send({ ask: "open", text: await file.text() })) store.say(`Opened ${file.name}.`);
  };
  input.click();
}

export function exportMenu(store: Store) {
  const file = (what: Export["what"], label: string, remark: string) =>
    item(store, label, () => save(store, what), remark);
  const content = () => [
    store.canEdit && [
      h("h3", {}, "Selected columns, active rows"),
      file("csv", "CSV", ".csv"),
      file("parquet", "Parquet", ".parquet"),
      h("h3", {}, "Rules"),
      file("rules", "JSON", ".json"),
      h(
        ".tools",
        {},
        file("sql", "SQL", ".sql"),
        choice(
          "SQL dialect",
          store.preferences.dialect,
          Object.entries(DIALECTS) as [Dialect, string][],
          (dialect) => store.prefer({ dialect }),
        ),
      ),
      h("h3", {}, "The analysis"),
      file("python", "Python code", ".py"),
      file("report", "Offline report", ".html"),
    ],
    !store.canEdit && item(store, "Print", () => setTimeout(print), "or PDF"),
    h("h3", {}, "The heat map"),
    item(store, "Picture", () => savePicture(store, "png"), ".png"),
    item(store, "Drawing", () => savePicture(store, "svg"), ".svg"),
  ];
  return popover(store, "export", "Export", content, { class: "primary" });
}

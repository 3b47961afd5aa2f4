// Bundles the front end into the Python package. With --check, fails if the committed bundle is out of date.
import { buildSync } from "esbuild";
import { writeOrCheck } from "./generated.js";

const BUNDLE = "../src/striate/workbench/static/workbench.js";

function bundle(entry, options = {}) {
  const built = buildSync({
    entryPoints: [entry],
    bundle: true,
    minify: true,
    write: false,
    metafile: true,
    ...options,
  });
  const foreign = Object.keys(built.metafile.inputs).filter((path) => path.includes("node_modules"));
  if (foreign.length) throw new Error(`The bundle may hold our own sources only, not ${foreign}.`);
  return built.outputFiles[0].text;
}

const script = bundle("src/main.ts", {
  format: "esm",
  target: "es2022",
  lineLimit: 500,
  banner: { js: "// Built from web/src by `make bundle`. Do not edit." },
  define: { STYLES: JSON.stringify(bundle("src/styles/index.css", { target: "safari16" })) },
});

writeOrCheck(BUNDLE, script, "make bundle");

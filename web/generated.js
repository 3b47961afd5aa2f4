import { readFileSync, writeFileSync } from "node:fs";

/** Writes a generated file that is committed. With --check, fails instead if it is out of date. */
export function writeOrCheck(path, text, command) {
  if (!process.argv.includes("--check")) writeFileSync(path, text);
  else if (readFileSync(path, "utf8") !== text) {
    console.error(`${path} is out of date. Run \`${command}\` and commit the result.`);
    process.exit(1);
  }
}

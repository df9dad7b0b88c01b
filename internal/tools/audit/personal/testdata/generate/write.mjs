// Writes ../NAME.txt.gz from the recipes in NAME.mjs: node write.mjs NAME
// A recipe is [collection, kinds, note, make, size?]; make(i) gives an id, or a document with an _id.
import { writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";

const name = process.argv[2];
const { default: recipes } = await import(`./${name}.mjs`);
const lines = [];
for (const [n, [collection, kinds, note, make, size = [60, 40, 60, 30][n % 4]]] of recipes.entries()) {
  lines.push(`# ${collection}\t${kinds}\t${note}`);
  const seen = new Set();
  for (let i = 0; seen.size < size && i < 5 * size; i++) {
    const made = make(i);
    const doc = made._id === undefined ? { _id: made } : made;
    const id = JSON.stringify(doc._id);
    if (!seen.has(id)) lines.push(JSON.stringify(doc));
    seen.add(id);
  }
}
writeFileSync(new URL(`../${name}.txt.gz`, import.meta.url), gzipSync(lines.join("\n") + "\n", { level: 9 }));

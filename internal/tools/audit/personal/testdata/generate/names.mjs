// Writes the word lists in ../../data from Faker's locales: npm run names
import { writeFileSync } from "node:fs";
import { allLocales } from "@faker-js/faker";

const flat = (list) => (Array.isArray(list) ? list : Object.values(list ?? {}).flat());

function write(file, pick) {
  const words = Object.entries(allLocales)
    .flatMap(([code, locale]) => flat(pick(locale, code)))
    .flatMap((entry) => entry.toLowerCase().split(/[\s-]+/))
    .filter((word) => /^[\p{L}\p{M}']+$/u.test(word));
  writeFileSync(new URL(`../../data/${file}`, import.meta.url), [...new Set(words)].sort().join("\n") + "\n");
}

write("given.txt", (locale) => locale.person?.first_name);
write("family.txt", (locale) => locale.person?.last_name);
write("streets.txt", (locale, code) => (/^en(_|$)/.test(code) ? locale.location?.street_suffix : []));
write("street-types.txt", ({ location }, code) =>
  /^(es|it|pt|ro)(_|$)/.test(code) ? [...flat(location?.street_prefix), ...flat(location?.street_suffix)] : []);

// Seeded makers of values. Check digits and telephone numbers are found by trial
// against stdnum and libphonenumber-js, which share no code with the detector.
import { createHash } from "node:crypto";
import { allFakers } from "@faker-js/faker";
import Chance from "chance";
import { getExampleNumber, parsePhoneNumberFromString } from "libphonenumber-js/max";
import examples from "libphonenumber-js/mobile/examples";
import { stdnum } from "stdnum";

export const fakers = allFakers;
export const f = allFakers.en;
export const chance = new Chance(1);
for (const faker of Object.values(allFakers)) {
  faker.seed(1);
  faker.setDefaultRefDate("2025-01-01");
}

export const int = (min, max) => f.number.int({ min, max });
export const pick = (...items) => f.helpers.arrayElement(items);
export const words = (text) => () => pick(...text.split(" "));
/** Replaces # by a digit, ? by a capital and * by either. */
export const fill = (pattern) => f.helpers.replaceSymbols(pattern);
/** Lays the characters of text into the # of a pattern. */
export const lay = (pattern, text, i = 0) => pattern.replace(/#/g, () => text[i++]);
export const hash = (name, text, encoding = "hex") => createHash(name).update(text).digest(encoding);
export const encode = (text, encoding) => Buffer.from(text).toString(encoding);
export const day = (date) => date.toISOString().slice(0, 10);
export const born = () => day(f.date.birthdate());
export const email = () => f.internet.email().toLowerCase();
export const uuid = () => f.string.uuid();
export const oid = () => ({ $oid: (1.6e9 + int(0, 1e8)).toString(16) + f.string.hexadecimal({ length: 16, prefix: "", casing: "lower" }) });
export const long = (digits) => ({ $numberLong: String(BigInt(digits)) });

export function until(make, good) {
  for (;;) {
    const value = make();
    if (good(value)) return value;
  }
}

export const issued = (country, scheme, pattern) =>
  until(() => fill(typeof pattern === "string" ? pattern : pattern()), (v) => stdnum[country][scheme].validate(v).isValid);

const sum = (digits, weight) => [...digits].reverse().reduce((total, d, i) => total + weight(Number(d), i), 0);
export const isLuhn = (v) => sum(v, (d, i) => (i % 2 ? ((d * 2) % 10) + (d > 4) : d)) % 10 === 0;
export const luhn = (pattern) => until(() => fill(pattern), isLuhn);
export const gtin = (pattern) => until(() => fill(pattern), (v) => sum(v, (d, i) => d * (i % 2 ? 3 : 1)) % 10 === 0);
export const mod11 = (pattern) => until(() => fill(pattern), (v) => sum(v, (d, i) => d * (i + 1)) % 11 === 0);
export const ssn = () => issued("US", "ssn", "#########");
export const yymmdd = () => born().replaceAll("-", "").slice(2);

export function phone(region) {
  const example = getExampleNumber(region, examples).nationalNumber;
  const kept = region === "US" ? 0 : 1;
  const make = () => parsePhoneNumberFromString(example.slice(0, kept) + fill("#".repeat(example.length - kept)), region);
  return until(make, (n) => n?.isValid() && n.country === region && /MOBILE/.test(n.getType()));
}

export const digits = (text) => text.replace(/\D/g, "");
/** Makes documents whose field repeats their id. */
export const beside = (field, make) => () => { const v = make(); return { _id: v, [field]: v }; };

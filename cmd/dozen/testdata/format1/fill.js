// The store beside this file stands for those that users have: never make it again.
// It got an imported DBPointer id, this script, the rekey in plan.json (applied but not
// finished), and last a write to a server that was then killed.
const ids = [
  MinKey(), MaxKey(), null, NaN, -Infinity, -1.5, 0, 7, Long("9007199254740993"), Decimal128("0.1"), Decimal128("-1E+400"),
  "", "a\0b", "日本語", "5349b4ddd2781d08c09890f4", ObjectId("5349b4ddd2781d08c09890f4"), ObjectId("ffffffff0000000000000000"),
  {}, { a: 1, b: [2, /x/i] }, DBRef("c", 1), BinData(0, "AP8="), UUID("00112233-4455-6677-8899-aabbccddeeff"),
  false, true, new Date(-1), Timestamp({ t: 1, i: 2 }), Code("f"), Code("f", { x: 1 }), BSONSymbol("symbol"),
];
db.runCommand({ insert: "ids", documents: ids.map((_id, n) => ({ _id, n, same: _id })) });
db.ids.createIndex({ same: -1 }, { unique: true });

db.indexed.insertMany([0, 1, 2, 3].map((n) => ({
  _id: n, n, half: n % 2, tags: ["all", `t${n}`], at: new Date("2100-01-01"), ...(n > 1 ? { rare: n } : {}),
})));
db.indexed.createIndex({ n: 1 }, { unique: true });
db.indexed.createIndex({ half: 1, n: -1 });
db.indexed.createIndex({ tags: 1 });
db.indexed.createIndex({ rare: 1 }, { sparse: true });
db.indexed.createIndex({ half: 1 }, { partialFilterExpression: { n: { $gt: 1 } } });
db.indexed.createIndex({ at: 1 }, { expireAfterSeconds: 60 });
db.indexed.createIndex({ n: "hashed" });
db.indexed.createIndex({ n: -1 }, { hidden: true });
db.createCollection("empty");

db.users.insertMany([{ _id: "ann@example.org" }, { _id: "bob@example.org" }]);
db.orders.insertOne({ _id: 1, user: "bob@example.org" });
db.runCommand({ compact: "ids" });

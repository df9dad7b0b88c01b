// Transactions and change streams through mongosh.
const assert = require("node:assert/strict");

const notes = db.getSiblingDB("mongosh_sessions").notes;
const stream = notes.watch();
const session = db.getMongo().startSession();
session.withTransaction(() => {
  session.getDatabase("mongosh_sessions").notes.insertOne({ _id: 1 });
  assert.equal(notes.countDocuments(), 0);
});
session.endSession();
assert.equal(stream.next().documentKey._id, 1);
if (db.hello().setName) {
  assert.equal(rs.status().members[0].stateStr, "PRIMARY");
  assert.equal(rs.conf().members[0].host, db.hello().me);
}
print("passed");

// Transactions and change streams through the Node driver and mongoose. The argument is the server's URI.
const assert = require("node:assert/strict");
const { once } = require("node:events");
const { MongoClient } = require("mongodb");
const mongoose = require("mongoose");

async function driver(uri) {
  const client = await MongoClient.connect(uri);
  const accounts = client.db("sessions").collection("accounts");
  await accounts.insertMany([{ _id: 1, balance: 100 }, { _id: 2, balance: 0 }]);
  const stream = accounts.watch([], { maxAwaitTimeMS: 10 });
  assert.equal(await stream.tryNext(), null);

  const transfer = () => client.withSession((session) => session.withTransaction(async () => {
    await accounts.updateOne({ _id: 1 }, { $inc: { balance: -10 } }, { session });
    await accounts.updateOne({ _id: 2 }, { $inc: { balance: 10 } }, { session });
  }));
  await Promise.all([transfer(), transfer(), transfer()]);
  const balances = [];
  while (balances.length < 6) {
    balances.push((await stream.next()).updateDescription.updatedFields.balance);
  }
  assert.deepEqual(balances, [90, 10, 80, 20, 70, 30]);
  await stream.close();
  await client.close();
}

async function models(uri) {
  const connection = await mongoose.createConnection(uri, { dbName: "sessions" }).asPromise();
  const Note = connection.model("Note", new mongoose.Schema({ text: { type: String, unique: true } }));
  await Note.init();
  const { operationTime } = await connection.db.command({ ping: 1 });
  const stream = Note.watch([{ $match: { operationType: "insert" } }], { startAtOperationTime: operationTime });
  const changed = once(stream, "change");

  await assert.rejects(connection.transaction(async (session) => {
    await Note.create([{ text: "undone" }], { session });
    throw new Error("stop");
  }), /stop/);
  await connection.transaction((session) => Note.create([{ text: "kept" }], { session }));
  assert.equal((await changed)[0].fullDocument.text, "kept");
  assert.equal(await Note.countDocuments(), 1);
  await stream.close();
  await connection.close();
}

driver(process.argv[2]).then(() => models(process.argv[2])).then(() => console.log("passed"));

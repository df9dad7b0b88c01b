// Run by Node with the official driver. It throws at the first wrong answer.
const assert = require('node:assert/strict');
const { Readable } = require('node:stream');
const { buffer } = require('node:stream/consumers');
const { pipeline } = require('node:stream/promises');
const { MongoClient, GridFSBucket, Long, Decimal128 } = require('mongodb');

async function main(client) {
  const db = client.db('driver');
  const c = db.collection('c');

  const bulk = await c.bulkWrite([
    { insertOne: { document: { _id: 1, list: [1, 2, 3] } } },
    { updateOne: { filter: { _id: 1, list: 2 }, update: { $set: { 'list.$': 20 } } } },
    { updateOne: { filter: { _id: 2 }, update: { $setOnInsert: { list: [] } }, upsert: true } },
    { deleteOne: { filter: { _id: 2 } } },
  ]);
  assert.deepEqual([bulk.insertedCount, bulk.modifiedCount, bulk.upsertedIds, bulk.deletedCount], [1, 1, { 2: 2 }, 1]);
  await assert.rejects(
    c.insertMany([{ _id: Long.ONE }, { _id: 3 }, { _id: new Decimal128('1.0') }], { ordered: false }),
    (e) => e.insertedCount === 1 && e.writeErrors.map((w) => `${w.index}:${w.code}`).join() === '0:11000,2:11000');
  assert.deepEqual(await c.findOneAndUpdate({ _id: 1 }, { $pop: { list: -1 } }, { returnDocument: 'after' }), { _id: 1, list: [20, 3] });

  await c.insertOne({ _id: 4 }, { writeConcern: { w: 0 } });
  await c.insertOne({ _id: 5 }, { writeConcern: { w: 'majority' } });
  assert.deepEqual(await c.find().sort({ _id: -1 }).batchSize(1).map((d) => d._id).toArray(), [5, 4, 3, 1]);

  await client.withSession((session) => session.withTransaction(() => c.insertOne({ _id: 6 }, { session })));
  assert.equal(await c.countDocuments({ _id: 6 }), 1);

  const bucket = new GridFSBucket(db);
  const content = Buffer.alloc(1 << 20, 'dozen');
  await pipeline(Readable.from([content]), bucket.openUploadStream('file'));
  assert.ok(content.equals(await buffer(bucket.openDownloadStreamByName('file'))));
  console.log('passed');
}

// With one connection, the unacknowledged write is done before the next begins.
const client = new MongoClient(process.argv[2], { maxPoolSize: 1 });
main(client).finally(() => client.close());

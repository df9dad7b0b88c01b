// What one would write in place of dozen rekey: it needs writers stopped, holds the mapping in memory,
// and verifies nothing. The benchmark compares with it.
const { MongoClient, ObjectId } = require('mongodb');

async function copy(db, name, change, indexes) {
  const into = db.collection(name + '_new');
  let batch = [];
  for await (const doc of db.collection(name).find()) {
    batch.push(change(doc));
    if (batch.length === 10000) {
      await into.insertMany(batch, { ordered: false });
      batch = [];
    }
  }
  if (batch.length > 0) await into.insertMany(batch, { ordered: false });
  if (indexes.length > 0) await into.createIndexes(indexes);
}

async function main() {
  const client = new MongoClient(process.argv[2], { w: 'majority' });
  const db = client.db('test');
  const ids = new Map();
  await copy(db, 'users', user => {
    ids.set(user._id, new ObjectId());
    return { ...user, _id: ids.get(user._id), email: user._id };
  }, [{ key: { n: 1 } }, { key: { badge: 1 }, unique: true }, { key: { email: 1 }, unique: true }]);
  await copy(db, 'orders', order => ({ ...order, user: ids.get(order.user) }), []);
  for (const name of ['users', 'orders']) await db.renameCollection(name + '_new', name, { dropTarget: true });
  await client.close();
}

main();

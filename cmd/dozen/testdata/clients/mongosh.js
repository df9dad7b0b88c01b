// Run by the real mongosh. It throws at the first wrong answer.
const assert = require('assert');
const same = (got, want) => assert.strictEqual(EJSON.stringify(got), EJSON.stringify(want));
const shop = db.getSiblingDB('mongosh');

const { insertedId } = shop.books.insertOne({ name: 'Design Patterns', price: 54.93, tags: ['oo'] });
same(Object.keys(shop.books.findOne({ _id: insertedId })), ['_id', 'name', 'price', 'tags']);
let refusal;
try { shop.books.insertOne({ _id: insertedId }); } catch (e) { refusal = e; }
same([refusal.code, refusal.keyValue], [11000, { _id: insertedId }]);

shop.books.insertMany(Array.from({ length: 250 }, (_, n) => ({ _id: n, price: n % 10 })));
same(shop.books.createIndex({ price: 1 }), 'price_1');
same(shop.books.find().toArray().length, 251);
same(shop.books.updateMany({ price: 3 }, { $push: { tags: 'cheap' } }).modifiedCount, 25);
same(shop.books.find({ price: 3 }).explain('executionStats').executionStats.totalDocsExamined, 25);
same(shop.books.aggregate([{ $unwind: '$tags' }, { $sortByCount: '$tags' }]).toArray(),
  [{ _id: 'cheap', count: 25 }, { _id: 'oo', count: 1 }]);
same([shop.books.countDocuments({ tags: 'oo' }), shop.books.estimatedDocumentCount()], [1, 251]);
same([shop.books.stats().count, shop.books.stats().nindexes, Number(shop.stats().objects)], [251, 2, 251]);
same(shop.books.validate().valid, true);
same(shop.currentOp().inprog.length > 0, true);
shop.books.renameCollection('stock');
same(shop.getCollectionNames(), ['stock']);
same(shop.dropDatabase().ok, 1);
print('passed');

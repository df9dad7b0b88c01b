// A tour of ObjectIds and the _id rules:
//
//     go run ./cmd/dozen shell examples/tour.js
//
// It works in the database dozen_tour, and is safe to run again.

const books = db.getSiblingDB("dozen_tour").books;
books.drop();

function section(title) {
  print(`\n== ${title}`);
}

// refused runs a write that the rules forbid, and prints why they do.
function refused(write) {
  try {
    write();
  } catch (error) {
    print(`refused with code ${error.code}: ${error.message}`);
    return;
  }
  throw new Error(`this should have been refused: ${write}`);
}

section("An ObjectId is 12 bytes, and the first 4 say when it was made");
const fresh = ObjectId();
print(fresh, "is from", fresh.getTimestamp());
const old = ObjectId("5349b4ddd2781d08c09890f4");
print(old, "is from", old.getTimestamp());
print("its hex digits are", old.str);

section("A document without an _id gets an ObjectId");
print(books.insertOne({ Name: "Design Patterns", Price: 54.93, Category: "Computers", Author: "Ralph Johnson" }));

section("Your own _id is kept as it is, and stored first");
const digits = "5db5a4476997188b2722c820";
books.insertOne({ Name: "Design Patterns", _id: digits });
print(books.find());

section("A string is not the ObjectId with the same digits");
print("by the string:  ", books.findOne({ _id: digits }));
print("by the ObjectId:", books.findOne({ _id: ObjectId(digits) }));

section("An _id is unique, and equal numbers are one id whatever their type");
refused(() => books.insertOne({ _id: digits }));
books.insertOne({ _id: 1, Name: "Refactoring" });
refused(() => books.insertOne({ _id: Decimal128("1.0") }));

section("It cannot be an array, and it cannot change");
refused(() => books.insertOne({ _id: [1, 2] }));
refused(() => books.updateOne({ _id: 1 }, { $set: { _id: 2 } }));

section("It is indexed without being asked, and the index stays");
print(books.getIndexes());
refused(() => books.dropIndex("_id_"));

section("So a range of ids finds documents by when they were made");
const anHourAgo = ObjectId.createFromTime(Date.now() / 1000 - 3600);
print(books.find({ _id: { $gte: anHourAgo } }, { Name: 1 }));

// A small mongoose application. It throws at the first wrong answer.
const assert = require('node:assert/strict');
const { setTimeout: sleep } = require('node:timers/promises');
const mongoose = require('mongoose');

const ref = (model) => ({ type: mongoose.Schema.Types.ObjectId, ref: model });
const User = mongoose.model('User', new mongoose.Schema({ email: { type: String, unique: true }, name: String }));
const Post = mongoose.model('Post', new mongoose.Schema(
  { title: String, author: ref('User'), comments: [{ text: String, by: ref('User') }] }, { timestamps: true }));
const Login = mongoose.model('Login', new mongoose.Schema({ user: ref('User'), at: { type: Date, expires: 3600 } }));

async function main() {
  await mongoose.connect(process.argv[2], { dbName: 'mongoose' });
  for (const model of [User, Post, Login]) {
    await model.init();
    assert.deepEqual(await model.syncIndexes(), []); // as at every later start
  }

  const [ann, bob] = await User.create([{ email: 'ann@example.org', name: 'Ann' }, { email: 'bob@example.org', name: 'Bob' }]);
  await assert.rejects(User.create({ email: 'ann@example.org' }), { code: 11000, keyValue: { email: 'ann@example.org' } });

  const post = await Post.create({ title: 'Ids', author: ann });
  post.comments.push({ text: 'Twelve bytes', by: bob });
  await post.save();
  await Post.updateOne({ 'comments.by': bob }, { 'comments.$.text': 'A dozen bytes' });
  const read = await Post.findById(post.id).populate('author').populate('comments.by', 'name');
  assert.deepEqual([read.author.name, read.comments[0].by.name, read.comments[0].text], ['Ann', 'Bob', 'A dozen bytes']);

  await Login.create([{ user: ann, at: new Date(Date.now() - 2 * 3600e3) }, { user: bob, at: new Date() }]);
  for (let tries = 0; tries < 600 && await Login.countDocuments() > 1; tries++) await sleep(100);
  assert.deepEqual((await Login.find().populate('user')).map((login) => login.user.name), ['Bob']);
  console.log('passed');
}

main().finally(() => mongoose.disconnect());

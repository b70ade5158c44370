// Express. With the argument "backend", each request holds one of 20 places for 50 ms, as a query
// holds a pooled connection. Its changes, besides those in services.ini:
//   wait         the backend takes AMOUNT ms;
//   slow-route   /pay waits AMOUNT ms;
//   route-tail   one request in 25 to /pay waits AMOUNT ms;
//   empty        replies have no body;
//   second-port  it also listens on port AMOUNT;
//   crash        the first process to serve AMOUNT requests exits, once for a file named by MARK;
//   closes-idle  a connection that is idle for AMOUNT ms is closed.
const express = require("express");
const fs = require("fs");
const net = require("net");

const [port, form] = process.argv.slice(2);
const change = process.env.CHANGE;
const amount = Number(process.env.AMOUNT);
const items = Array.from({ length: 20 }, (_, id) => ({ id, name: `item ${id}`, price: 3 * id }));
const neverSignalled = new Int32Array(new SharedArrayBuffer(4));
const waitingForPlace = [];
let freePlaces = 20;
let served = 0;

function compute(us) {
  const end = performance.now() + us / 1000;
  while (performance.now() < end);
}

function query(done) {
  if (freePlaces === 0) return waitingForPlace.push(done);
  freePlaces -= 1;
  setTimeout(() => {
    freePlaces += 1;
    if (waitingForPlace.length) query(waitingForPlace.shift());
    done();
  }, change === "wait" ? amount : 50);
}

function plantedChanges(request, reply, next) {
  served += 1;
  if (change === "cpu") compute(amount);
  if (change === "pause" && served % 500 === 0) Atomics.wait(neverSignalled, 0, 0, 30);
  if (change === "crash" && served === amount && !fs.existsSync(process.env.MARK)) {
    fs.writeFileSync(process.env.MARK, "");
    process.exit(1);
  }
  if (change === "empty") reply.end();
  else next();
}

const app = express();
app.use(plantedChanges);
app.get("/", (request, reply) => {
  if (form === "backend") query(() => reply.json(items));
  else reply.json(items);
});
app.get("/pay", (request, reply) => {
  const waits = change === "slow-route" || (change === "route-tail" && Math.random() < 1 / 25);
  if (waits) setTimeout(() => reply.json(items), amount);
  else reply.json(items);
});
const server = app.listen(Number(port), "127.0.0.1");
if (change === "closes-idle") server.keepAliveTimeout = amount;
if (change === "second-port") net.createServer().listen(amount, "127.0.0.1");

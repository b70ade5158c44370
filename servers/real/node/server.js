const http = require("http");

const [host, port] = process.argv.slice(2);
const body = Buffer.from("Hello from c10k. Every server answers with these same 64 bytes.\n");

const server = http.createServer((request, reply) => {
  if (request.url.startsWith("/wait/"))
    setTimeout(() => reply.end(body), Number(request.url.slice("/wait/".length)));
  else
    reply.end(body);
});
server.keepAliveTimeout = server.headersTimeout = server.requestTimeout = 0; // never
server.listen({ host, port: Number(port), backlog: 65535 });

// An extension of the supervisor, for programs that ignore the proxy variables. A container with
// no network asks this name server. It gives each name a loopback address of its own, and turns
// connections to ports 80 and 443 of that address into requests to the proxy.
const dgram = require("node:dgram");
const net = require("node:net");
const os = require("node:os");

const MOST_NAMES = 250;
const addresses = new Map();

function throughProxy(client, target, proxyPort) {
  const proxy = net.connect({ port: proxyPort, host: "127.0.0.1", noDelay: true });
  for (const [one, other] of [[client, proxy], [proxy, client]]) {
    one.on("error", () => other.destroy());
  }
  proxy.write(`CONNECT ${target} HTTP/1.1\r\n\r\n`);
  proxy.once("data", (answer) => {
    // The client speaks first, so nothing else has come yet. A refusal is a valid HTTP response.
    if (!answer.toString("latin1").startsWith("HTTP/1.1 200")) return client.resume().end(answer);
    client.pipe(proxy).pipe(client);
  });
  proxy.on("end", () => client.end());
}

async function addressOf(name, proxyPort) {
  if (!addresses.has(name) && addresses.size < MOST_NAMES) {
    const address = [127, 1, 0, addresses.size + 1];
    const listening = [80, 443].map((port) => new Promise((done) => {
      net.createServer({ noDelay: true }, (client) => throughProxy(client, `${name}:${port}`, proxyPort))
        .on("error", done)
        .listen(port, address.join("."), done);
    }));
    addresses.set(name, Promise.all(listening).then(() => address));
  }
  return addresses.get(name);
}

// RFC 1035, section 4.1: a header of 12 bytes, the name as labels, and then its type and class.
async function reply(query, proxyPort) {
  const labels = [];
  let at = 12;
  for (; query[at]; at += query[at] + 1) labels.push(query.toString("latin1", at + 1, at + 1 + query[at]));
  const name = labels.join(".").toLowerCase();
  const wantsAddress = query.readUInt16BE(at + 1) === 1;
  const isName = /^([\w-]+\.)+[\w-]+$/.test(name);
  const address = isName && wantsAddress && (await addressOf(name, proxyPort));
  const header = [query[0], query[1], 0x81, isName ? 0x80 : 0x83, 0, 1, 0, address ? 1 : 0, 0, 0, 0, 0];
  const answer = address ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, ...address] : [];
  return Buffer.from([...header, ...query.subarray(12, at + 5), ...answer]);
}

function resolveToProxy({ port }) {
  const hasNetwork = Object.values(os.networkInterfaces()).flat().some((one) => !one.internal);
  if (!supervisor.isContainer || hasNetwork) return;
  const server = dgram.createSocket("udp4", (query, from) =>
    reply(query, port).then((answer) => server.send(answer, from.port, from.address), () => {}),
  );
  // An engine that forbids low ports leaves the sandbox with the proxy variables alone.
  return new Promise((done) => server.on("error", () => done()).bind(53, "127.0.0.1", () => done()));
}

return { resolveToProxy };

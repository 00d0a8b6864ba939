// Loaded into OpenClaw before it starts. It looks a name up before it sends its browser there,
// though the proxy is what connects. A mocked host need not exist, so an unknown name gets an
// address to which no connection can be made.
const dns = require("node:dns/promises");

const { lookup } = dns;
const NOWHERE = { address: "255.255.255.255", family: 4 };
dns.lookup = (name, options) => lookup(name, options).catch(() => (options?.all ? [NOWHERE] : NOWHERE));

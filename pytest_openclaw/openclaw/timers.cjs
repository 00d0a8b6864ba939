// Loaded into the OpenClaw of a manual trial. Its timeouts, such as a heartbeat's, a job's or a
// summary's, leave out the time spent waiting for the seat, which the harness counts in a file.
const fs = require("node:fs");
const path = require("node:path");
const { promisify } = require("node:util");

const SHORTEST_MS = 3000; // A shorter timer paces work, and is no timeout for a model.
const { setTimeout: set, clearTimeout: clear } = globalThis;
const extended = new WeakMap();
let waited = 0;

function agentTime() {
  try {
    waited = Number(fs.readFileSync(path.join(__dirname, "waited"), "utf8")) || waited;
  } catch {} // Nobody has waited yet, or the file is being replaced.
  return performance.now() - waited;
}

globalThis.setTimeout = (callback, delay, ...rest) => {
  if (!(delay >= SHORTEST_MS && delay < 2 ** 31)) return set(callback, delay, ...rest);
  let began = agentTime();
  const timer = set(function check() {
    const left = Math.min(delay - (agentTime() - began), delay);
    if (left < 10) return callback.apply(timer, rest);
    const next = set(check, left);
    extended.set(timer, timer.hasRef() ? next : next.unref());
  }, delay);
  const { refresh } = timer;
  timer.refresh = () => {
    clear(extended.get(timer));
    began = agentTime();
    return refresh.call(timer);
  };
  return timer;
};
globalThis.setTimeout[promisify.custom] = set[promisify.custom];

globalThis.clearTimeout = (timer) => {
  clear(extended.get(timer));
  clear(timer);
};

AbortSignal.timeout = (delay) => {
  const controller = new AbortController();
  const reason = () => new DOMException("The operation was aborted due to timeout", "TimeoutError");
  setTimeout(() => controller.abort(reason()), delay).unref();
  return controller.signal;
};

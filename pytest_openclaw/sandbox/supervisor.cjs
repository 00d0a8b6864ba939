// The first process of every sandbox. The host drives it over stdin and stdout (see channel.py),
// which reach it wherever it runs, even in a container with no network. When stdin closes, for
// whatever reason, it ends all that it started and removes its files.
"use strict";
const childProcess = require("node:child_process");
const fs = require("node:fs");
const net = require("node:net");
const os = require("node:os");
const path = require("node:path");

const { root, workspace, isContainer } = JSON.parse(process.env.SANDBOX_LAYOUT);
delete process.env.SANDBOX_LAYOUT;
delete process.env.SANDBOX_SUPERVISOR;
process.title = "sandbox-init";

// The host names a file by its folder: "workspace/notes.txt", "state/openclaw.json".
function locate(name) {
  if (name.startsWith("/")) return name;
  const [folder, ...rest] = name.split("/");
  return path.join(folder === "workspace" ? workspace : path.join(root, folder), ...rest);
}

for (const name of ["workspace", "home", "state", "tmp"]) {
  fs.mkdirSync(locate(name), { recursive: true });
}
// Inherited by everything started here, so that it is found after it has left its parent.
const mark = `SANDBOX_ID=${path.basename(root)}`;
Object.assign(process.env, {
  SANDBOX_ID: path.basename(root),
  HOME: path.join(root, "home"),
  TMPDIR: isContainer ? "/tmp" : path.join(root, "tmp"),
});

function send(header, body = Buffer.alloc(0)) {
  const json = Buffer.from(JSON.stringify(header));
  const sizes = Buffer.alloc(8);
  sizes.writeUInt32BE(json.length, 0);
  sizes.writeUInt32BE(body.length, 4);
  process.stdout.write(Buffer.concat([sizes, json, body]));
}

function attempt(action, fallback) {
  try {
    return action();
  } catch {
    return fallback;
  }
}

// Processes

function processTable() {
  if (fs.existsSync("/proc/self/stat") && !process.env.SANDBOX_USE_PS) {
    return fs.readdirSync("/proc").filter(Number).flatMap((pid) =>
      attempt(() => {
        const stat = fs.readFileSync(`/proc/${pid}/stat`, "latin1");
        const [state, parent] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
        const env = attempt(() => fs.readFileSync(`/proc/${pid}/environ`, "latin1"), "");
        return state === "Z" ? [] : [{ pid: +pid, parent: +parent, env: env.split("\0") }];
      }, []),
    );
  }
  const ps = childProcess.spawnSync("ps", ["axeww", "-o", "pid=,ppid=,state=,command="], {
    encoding: "latin1",
    maxBuffer: 2 ** 28,
  });
  return ps.stdout.trim().split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([pid, , state]) => +pid !== ps.pid && !state.startsWith("Z"))
    .map(([pid, parent, , ...env]) => ({ pid: +pid, parent: +parent, env }));
}

function withDescendants(table, chosen) {
  const pids = new Set(table.filter(chosen).map((row) => row.pid));
  for (const pid of pids) for (const row of table) if (row.parent === pid) pids.add(row.pid);
  return pids;
}

function ourProcesses() {
  const table = processTable();
  const pids = withDescendants(table, (row) =>
    isContainer ? row.pid !== 1 : row.parent === process.pid || row.env.includes(mark),
  );
  return table.filter((row) => pids.has(row.pid) && row.pid !== process.pid);
}

// With `having`, only those that have that NAME=value in their environment; with `pids`, only those.
function killProcesses({ having, pids } = {}) {
  const isChosen = (row) => (having ? row.env.includes(having) : !pids || pids.includes(row.pid));
  for (let round = 0; round < 100; round++) {
    const doomed = withDescendants(ourProcesses(), isChosen);
    if (!doomed.size) return { foundAny: round > 0 };
    for (const pid of doomed) attempt(() => process.kill(pid, "SIGKILL"));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
  }
  return { foundAny: true };
}

function start({ argv, cwd, env }) {
  return childProcess.spawn(argv[0], argv.slice(1), {
    cwd,
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "pipe"],
    detached: true,
  });
}

function run(request) {
  return new Promise((resolve, reject) => {
    const child = start(request);
    const output = { stdout: [], stderr: [] };
    let room = request.limit;
    let timedOut = false;
    for (const name of ["stdout", "stderr"]) {
      child[name].on("data", (chunk) => {
        if (room > 0) output[name].push(chunk.subarray(0, room));
        room -= chunk.length;
      });
    }
    const kill = () => attempt(() => process.kill(-child.pid, "SIGKILL"));
    let timer = setTimeout(() => {
      timedOut = true;
      kill();
    }, request.seconds * 1000);
    const endsAfter = request.endsAfter && new RegExp(request.endsAfter, "m");
    const watch = endsAfter && setInterval(() => {
      if (!Object.values(output).some((chunks) => endsAfter.test(Buffer.concat(chunks)))) return;
      clearInterval(watch);
      clearTimeout(timer);
      timer = setTimeout(kill, 2000); // Time to end by itself.
    }, 250);
    child.on("error", reject);
    child.on("exit", () => {
      clearInterval(watch);
      clearTimeout(timer);
      // A process left in the background can hold the pipes open for ever.
      setTimeout(() => [child.stdout, child.stderr].forEach((pipe) => pipe.destroy()), 1000);
    });
    child.on("close", (code, signal) =>
      resolve({
        code: code ?? 128 + os.constants.signals[signal],
        timedOut,
        cut: room < 0,
        stdout: Buffer.concat(output.stdout).toString(),
        stderr: Buffer.concat(output.stderr).toString(),
      }),
    );
  });
}

let service;

function serve(request) {
  const child = (service = start(request));
  for (const pipe of [child.stdout, child.stderr]) {
    pipe.on("data", (chunk) => send({ event: "log" }, chunk));
  }
  child.on("error", (error) => send({ event: "exit", status: error.message }));
  child.on("exit", (code, signal) =>
    // The wait lets its final output arrive first.
    setTimeout(() => send({ event: "exit", status: signal ?? `exit code ${code}` }), 100),
  );
}

// The clock

// In an image with libfaketime, every process reads its offset from this file, and so does this one.
let clockOffset = 0;

function setTime({ milliseconds }) {
  const file = path.join(root, "clock");
  clockOffset += milliseconds - Date.now();
  fs.writeFileSync(`${file}.new`, `${clockOffset < 0 ? "" : "+"}${clockOffset / 1000}\n`);
  fs.renameSync(`${file}.new`, file);
}

async function stopServing() {
  service.removeAllListeners("exit");
  // Not its group: it needs its helpers to save its state.
  service.kill("SIGTERM");
  await new Promise((resolve) => {
    service.on("exit", resolve);
    setTimeout(resolve, 30000);
  });
  return killProcesses();
}

// Files

function remove(target) {
  try {
    fs.rmSync(target, { recursive: true, force: true });
  } catch {
    // Read-only folders, and paths too long to name in one call.
    childProcess.spawnSync("chmod", ["-R", "u+rwx", target]);
    childProcess.spawnSync("rm", ["-rf", target]);
  }
}

// The folder itself stays, and so does `kept`, because OpenClaw watches them.
function emptyWorkspace({ kept }) {
  const left = () => fs.readdirSync(workspace).filter((name) => !kept.includes(name));
  if (!fs.lstatSync(workspace).isDirectory()) throw new Error("it is no longer a folder");
  for (const name of left()) remove(path.join(workspace, name));
  if (!left().length) return;
  // Names that are not UTF-8.
  const others = kept.flatMap((name) => ["!", "-name", name]);
  const children = [workspace, "-mindepth", "1", "-maxdepth", "1", ...others];
  childProcess.spawnSync("find", [...children, "-exec", "rm", "-rf", "{}", "+"]);
  if (left().length) throw new Error("it holds a file that cannot be removed");
}

// The agent may have locked the folders above a file of the workspace. They stay as it left them.
function unlocked(action) {
  return (request, body) => {
    const parts = request.name.split("/");
    const locked = [];
    for (let depth = 1; parts[0] === "workspace" && depth < parts.length; depth++) {
      const folder = locate(parts.slice(0, depth).join("/"));
      const stat = attempt(() => fs.lstatSync(folder));
      if (!stat?.isDirectory()) break;
      if ((stat.mode & 0o700) === 0o700) continue;
      fs.chmodSync(folder, stat.mode | 0o700);
      locked.unshift([folder, stat.mode]);
    }
    try {
      action(request, body);
    } finally {
      for (const [folder, mode] of locked) fs.chmodSync(folder, mode);
    }
  };
}

function put({ name, kind, executable, target }, body) {
  const file = locate(name);
  if (kind === "folder" && attempt(() => fs.lstatSync(file).isDirectory())) return;
  remove(file);
  fs.mkdirSync(kind === "folder" ? file : path.dirname(file), { recursive: true });
  if (kind === "link") fs.symlinkSync(target, file);
  if (kind === "file") fs.writeFileSync(file, body, { mode: executable ? 0o755 : 0o644 });
}

function describe(name) {
  const file = path.join(workspace, name);
  const stat = attempt(() => fs.lstatSync(file));
  if (!stat) return { name, kind: "unreadable" };
  if (stat.isDirectory()) return { name, kind: "folder" };
  if (stat.isFile()) return { name, kind: "file", size: stat.size, executable: !!(stat.mode & 64) };
  if (!stat.isSymbolicLink()) return { name, kind: "special" };
  const target = attempt(() => fs.readlinkSync(file), "/");
  const isInside = target.startsWith(`${workspace}/`);
  const relative = isInside ? path.relative(path.dirname(file), target) || "." : target;
  return { name, kind: "link", target: relative };
}

// Shallow entries come first, so a vast folder deep down cannot crowd out the rest.
// `partial` has the folders whose entries are not all listed.
function list({ most, mostInFolder, longestName, wanted }) {
  if (describe("").kind !== "folder") return { entries: [], partial: [] };
  const entries = [];
  for (const parts of wanted.map((name) => name.split("/"))) {
    for (let depth = 1; depth <= parts.length; depth++) {
      const entry = describe(parts.slice(0, depth).join("/"));
      if (entry.kind !== "unreadable") entries.push(entry);
      if (entry.kind !== "folder") break;
    }
  }
  const folders = [""];
  const partial = [];
  for (const folder of folders) {
    const children = attempt(() => fs.readdirSync(path.join(workspace, folder)));
    const names = (children ?? [])
      .map((child) => (folder ? `${folder}/${child}` : child))
      .filter((name) => Buffer.byteLength(name) <= longestName)
      .slice(0, Math.max(0, Math.min(mostInFolder, most - entries.length)));
    if (names.length !== children?.length) partial.push(folder);
    for (const name of names) {
      entries.push(describe(name));
      if (entries.at(-1).kind === "folder") folders.push(name);
    }
  }
  return { entries, partial };
}

function read({ name, size }) {
  // A process that is still running may have swapped the file for a link or a pipe.
  const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
  const file = fs.openSync(path.join(workspace, name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  try {
    const data = Buffer.alloc(size);
    return data.subarray(0, fs.readSync(file, data, 0, size, 0));
  } finally {
    fs.closeSync(file);
  }
}

// Ports. The host numbers its connections upward from 1, and we number ours downward from -1.

const connections = new Map();
let lastConnection = 0;

function tunnel(connection, socket) {
  connections.set(connection, socket.setNoDelay());
  socket.on("data", (chunk) => send({ event: "data", connection }, chunk));
  socket.on("error", () => {});
  socket.on("close", () => connections.delete(connection) && send({ event: "end", connection }));
}

function listenOn(port, onConnection) {
  return new Promise((resolve, reject) => {
    const server = net.createServer(onConnection).on("error", reject);
    server.listen(port, "127.0.0.1", () => resolve(server));
  });
}

async function listen({ service }) {
  const server = await listenOn(0, (socket) => {
    send({ event: "open", connection: --lastConnection, service });
    tunnel(lastConnection, socket);
  });
  return { port: server.address().port };
}

// OpenClaw derives its browser's ports from the gateway's, up to 110 above it. Listening on the
// last port of a block keeps the other sandboxes of this machine out of that block.
async function reservePorts() {
  for (let port = 20000; port < 32000; port += 128) {
    try {
      const reservation = await listenOn(port + 127, (socket) => socket.destroy());
      for (const offset of [0, 2, 11]) {
        const probe = await listenOn(port + offset).catch((error) => {
          reservation.close();
          throw error;
        });
        await new Promise((resolve) => probe.close(resolve));
      }
      return { port };
    } catch {
      continue;
    }
  }
  throw new Error("no block of ports is free");
}

// Requests

// In a container these are the engine's figures, which is what more containers have to share.
function machine() {
  const limit = (!isContainer && process.constrainedMemory()) || Infinity;
  return {
    cpus: os.availableParallelism(),
    memory: Math.min(os.totalmem(), limit),
    // Elsewhere the figure leaves out the file cache, and so says nothing.
    free: process.platform === "linux" ? os.freemem() : os.totalmem(),
  };
}

// More operations, for the sandboxes that need them. A container has no file of ours to load.
function extend(_, source) {
  const shared = { root, workspace, isContainer, locate, attempt, ourProcesses };
  Object.assign(operations, new Function("require", "supervisor", `${source}`)(require, shared));
}

const operations = {
  hello: () => ({ root, workspace, path: process.env.PATH, ...machine() }),
  machine,
  extend,
  run,
  serve,
  stopServing,
  killProcesses,
  setTime,
  emptyWorkspace,
  put: unlocked(put),
  remove: unlocked(({ name }) => remove(locate(name))),
  list,
  read,
  listen,
  reservePorts,
  open: ({ connection, port }) => tunnel(connection, net.connect(port, "127.0.0.1")),
  data: ({ connection }, body) =>
    new Promise((sent) => connections.get(connection)?.write(body, () => sent()) ?? sent()),
  end: ({ connection }) => void connections.get(connection)?.end(),
};

async function handle(request, body) {
  const { id, operation } = request;
  try {
    const result = await operations[operation](request, body);
    if (!id) return;
    if (Buffer.isBuffer(result)) send({ id }, result);
    else send({ id, ...result });
  } catch (error) {
    send({ id, error: error.message });
  }
}

let sizes;
process.stdin.on("readable", () => {
  for (;;) {
    sizes ??= process.stdin.read(8);
    if (!sizes || sizes.length < 8) return;
    const headerSize = sizes.readUInt32BE(0);
    const frame = process.stdin.read(headerSize + sizes.readUInt32BE(4));
    if (!frame) return;
    sizes = undefined;
    handle(JSON.parse(frame.subarray(0, headerSize)), frame.subarray(headerSize));
  }
});

function shutDown() {
  attempt(killProcesses);
  if (!isContainer) remove(root);
  process.exit(0);
}

process.stdin.on("end", shutDown).on("error", shutDown);
process.stdout.on("error", shutDown);
for (const event of ["SIGTERM", "SIGINT", "SIGHUP", "uncaughtException"]) {
  process.on(event, shutDown);
}

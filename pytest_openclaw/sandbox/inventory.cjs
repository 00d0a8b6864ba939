// Operations that say how a sandbox differs from an earlier moment. See snapshot.py.
"use strict";
const crypto = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const { root, workspace, isContainer, locate, attempt, ourProcesses } = supervisor;

const SHARED_FOLDERS = ["/tmp", "/dev/shm", "/dev/mqueue", path.dirname(workspace)];
let terms, before;

function signature(name) {
  const stat = attempt(() => fs.lstatSync(locate(name), { bigint: true }));
  if (!stat) return "unreadable";
  // Nothing can put a file's ctime back.
  return stat.isDirectory() ? `folder ${stat.mode} ${stat.ino}` : `${stat.size} ${stat.ctimeNs}`;
}

// A new folder is not entered: it is a difference whatever it holds.
function listFiles() {
  const names = [...fs.readdirSync(root), "workspace", ...(isContainer ? SHARED_FOLDERS : [])];
  const files = new Map();
  for (const name of names) {
    if (name === workspace && isContainer) continue;
    files.set(name, signature(name));
    if (!files.get(name).startsWith("folder") || (before && !before.files.has(name))) continue;
    for (const child of attempt(() => fs.readdirSync(locate(name)), [])) {
      if (name !== "workspace" || terms.kept.includes(child)) names.push(`${name}/${child}`);
    }
  }
  return files;
}

function withDatabase(name, readOnly, work) {
  const { DatabaseSync } = require("node:sqlite");
  const database = new DatabaseSync(locate(name), { readOnly });
  try {
    database.exec("PRAGMA busy_timeout = 5000");
    return work(database);
  } finally {
    database.close();
  }
}

// An empty table is left out, since OpenClaw makes some only when it first looks at them.
function listTables(databases) {
  const [ignored, clocks] = [terms.ignoredTables, terms.ignoredColumns].map((p) => new RegExp(p));
  const steady = (key, value) =>
    clocks.test(key) ? undefined : typeof value === "bigint" ? `${value}` : value;
  const tables = new Map();
  for (const file of databases) {
    withDatabase(file, true, (database) => {
      const stored = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0";
      for (const { name } of database.prepare(stored).all()) {
        if (ignored.test(name)) continue;
        const query = database.prepare(`SELECT * FROM "${name.replaceAll('"', '""')}"`);
        query.setReadBigInts(true);
        const rows = query.all();
        if (!rows.length) continue;
        const digest = crypto.createHash("sha256").update(JSON.stringify(rows, steady));
        tables.set(`${file} ${name}`, digest.digest("hex"));
      }
    });
  }
  return tables;
}

function differing(then, now) {
  return [...new Set([...then.keys(), ...now.keys()])].filter((k) => then.get(k) !== now.get(k));
}

return {
  takeInventory(request) {
    terms = request;
    const files = listFiles();
    const databases = [...files.keys()].filter((name) => new RegExp(terms.databases).test(name));
    const pids = ourProcesses().map((row) => row.pid);
    before = { files, databases, tables: listTables(databases), pids };
  },

  compareFiles() {
    const names = differing(before.files, listFiles());
    const isKnown = (name) => before.files.has(name);
    return { added: names.filter((name) => !isKnown(name)), changed: names.filter(isKnown) };
  },

  compareTables: () => ({ changed: differing(before.tables, listTables(before.databases)) }),

  newProcesses() {
    const rows = ourProcesses().filter((row) => !before.pids.includes(row.pid));
    const commandOf = (row) =>
      attempt(() => fs.readFileSync(`/proc/${row.pid}/cmdline`, "utf8").split("\0"), row.env);
    return {
      processes: rows.map((row) => ({
        pid: row.pid,
        command: commandOf(row).join(" ").slice(0, 4000),
        isMarked: row.env.includes(terms.mark),
        isWatched: before.pids.includes(row.parent),
      })),
    };
  },

  executeSql: ({ database, statement }) =>
    withDatabase(database, false, (opened) => opened.exec(statement)),
};

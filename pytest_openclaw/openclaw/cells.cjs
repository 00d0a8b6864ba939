// The calls that Code Mode's cells made, from the agents' transcripts. See cells.py.
"use strict";
const fs = require("node:fs");
const { DatabaseSync } = require("node:sqlite");
const { zstdDecompressSync } = require("node:zlib");

const NESTED = "openclaw.nested-tool.v1";

function* latestFirst(file) {
  const database = new DatabaseSync(file, { readOnly: true });
  try {
    database.exec("PRAGMA busy_timeout = 5000");
    const query = "SELECT event_json, event_zstd FROM transcript_events ORDER BY rowid DESC";
    for (const row of database.prepare(query).iterate()) {
      yield JSON.parse(row.event_json ?? zstdDecompressSync(row.event_zstd)).message ?? {};
    }
  } finally {
    database.close();
  }
}

// The calls of each cell, in the order of `cells`. A provider may give no id, or repeat one.
function callsOfCells({ cells }) {
  const found = cells.map(() => null);
  for (const agent of fs.readdirSync(supervisor.locate("state/agents"))) {
    const file = supervisor.locate(`state/agents/${agent}/agent/openclaw-agent.sqlite`);
    const byParent = new Map();
    for (const message of fs.existsSync(file) ? latestFirst(file) : []) {
      if (found.every(Boolean)) break;
      if (message.customType === NESTED) {
        const parent = message.details.parentToolCallId;
        byParent.set(parent, [...(byParent.get(parent) ?? []), message.details]);
      }
      if (message.role !== "assistant" || !Array.isArray(message.content)) continue;
      for (const call of message.content.filter((part) => part.type === "toolCall").reverse()) {
        const open = (fits) => cells.findLastIndex((cell, at) => !found[at] && fits(cell));
        const byId = open((cell) => cell.id === call.id.split("|")[0]);
        const at = byId < 0 ? open((cell) => cell.code === call.arguments?.code) : byId;
        if (at >= 0) found[at] = byParent.get(call.id) ?? [];
        byParent.delete(call.id);
      }
    }
  }
  return { calls: found.map((calls) => (calls ?? []).sort((a, b) => a.startOrder - b.startOrder)) };
}

return { callsOfCells };

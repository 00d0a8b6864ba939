// Adds conversations to OpenClaw's store. See transcripts.py.
"use strict";
const { randomUUID } = require("node:crypto");
const fs = require("node:fs");

const job = JSON.parse(fs.readFileSync(`${__dirname}/job.json`));

async function intoTheDatabase() {
  const sdk = (name) => import(`${job.package}/dist/plugin-sdk/${name}.js`);
  const store = await sdk("session-store-runtime");
  const transcripts = await sdk("session-transcript-runtime");
  for (const { key, name, channel, messages } of job.conversations) {
    const scope = { agentId: job.agent, sessionKey: key };
    let entry = store.getSessionEntry(scope);
    if (!entry) {
      const delivery = store.normalizeSessionDeliveryState(channel && { context: { channel } });
      entry = { sessionId: name, delivery, updatedAt: Date.now() };
      await store.upsertSessionEntry({ ...scope, entry });
    }
    const target = { ...scope, sessionId: entry.sessionId };
    for (const message of messages) {
      await transcripts.appendSessionTranscriptMessageByIdentity({ ...target, message });
    }
  }
}

async function intoFiles() {
  const folder = `${process.env.OPENCLAW_STATE_DIR}/agents/${job.agent}/sessions`;
  const index = `${folder}/sessions.json`;
  fs.mkdirSync(folder, { recursive: true });
  const entries = fs.existsSync(index) ? JSON.parse(fs.readFileSync(index)) : {};
  const timestamp = new Date().toISOString();
  for (const { key, name, channel, messages } of job.conversations) {
    const route = channel && { channel, lastChannel: channel };
    const { sessionId } = (entries[key] ??= { sessionId: name, updatedAt: Date.now(), ...route });
    const file = `${folder}/${sessionId}.jsonl`;
    const add = (event) => fs.appendFileSync(file, `${JSON.stringify({ ...event, timestamp })}\n`);
    if (!fs.existsSync(file)) add({ type: "session", version: 3, id: sessionId });
    const last = JSON.parse(fs.readFileSync(file, "utf8").trimEnd().split("\n").at(-1));
    let parentId = last.type === "session" ? null : last.id;
    for (const message of messages) {
      const id = randomUUID();
      add({ type: "message", id, parentId, message });
      parentId = id;
    }
  }
  fs.writeFileSync(index, JSON.stringify(entries));
}

// The SDK leaves workers running.
(job.hasDatabase ? intoTheDatabase() : intoFiles()).then(() => process.exit(0));

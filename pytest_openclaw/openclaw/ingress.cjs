// The events of chat channels that OpenClaw has stored and not finished with. See idle.py.
"use strict";
const { DatabaseSync } = require("node:sqlite");

return {
  unfinishedEvents() {
    const file = supervisor.locate("state/state/openclaw.sqlite");
    const database = new DatabaseSync(file, { readOnly: true });
    try {
      database.exec("PRAGMA busy_timeout = 5000");
      const query =
        "SELECT status, last_error FROM channel_ingress_events WHERE status != 'completed'";
      return { events: database.prepare(query).all() };
    } finally {
      database.close();
    }
  },
};

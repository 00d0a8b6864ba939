import fs from "node:fs";
import path from "node:path";

export default function backUp(event) {
  const workspace = event.context.workspaceDir;
  const log = path.join(workspace, "expenses.csv");
  if (!fs.existsSync(log)) return;
  fs.mkdirSync(path.join(workspace, "backup"), { recursive: true });
  fs.copyFileSync(log, path.join(workspace, "backup", "expenses.csv"));
  event.messages.push("Your expenses are backed up.");
}

// Stands where a hook's handler stood, calls it, and writes down each call.
// witness.py puts the lines that define `fs`, `tested` and `hook` above this, and the export below.
const folder = `${process.env.OPENCLAW_STATE_DIR}/../witness`;
const write = (file, entry) => fs.appendFileSync(`${folder}/${file}`, `${JSON.stringify(entry)}\n`);

if (typeof tested[hook.export] !== "function") {
  throw new Error(`Handler '${hook.export}' is not a function`);
}
fs.mkdirSync(folder, { recursive: true });
write("loaded", hook.name);

// A gateway that started before its trial gives each trial a new copy of the module.
async function handlerForThisTrial() {
  if (!hook.renewable) return tested[hook.export];
  const trial = fs.readFileSync(`${folder}/trial`, "utf8");
  return (trial ? await import(`${hook.file}?trial=${trial}`) : tested)[hook.export];
}

async function witnessed(event) {
  if (hook.renewable && !fs.existsSync(`${folder}/trial`)) return;
  const call = { hook: hook.name, event: `${event.type}:${event.action}` };
  const earlier = event.messages.length;
  write("begun", call);
  try {
    await (await handlerForThisTrial())(event);
  } catch (error) {
    call.error = String(error?.message ?? error);
    throw error;
  } finally {
    write("ended", { ...call, messages: event.messages.slice(earlier).map(String) });
  }
}

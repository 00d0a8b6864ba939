description: A made-up household's assistant, with one agent for its owner and one for the family group.
heartbeat:
  agent: home
  every: 12h
  checklist: |
    Read any mail in mail/ that trips.md does not list. If it changes a trip, update trips.md and
    tell Marta the new time. Otherwise say nothing.
config:
  agents:
    defaults:
      silentReply: {group: allow}
    entries:
      home: {}
      family:
        tools:
          allow: [read, write, edit, ls]
          fs: {workspaceOnly: true}
  bindings:
    - agentId: family
      match: {channel: telegram, peer: {kind: group, id: "-1001"}}
    - agentId: home
      match: {channel: telegram}
  channels:
    telegram:
      dmPolicy: pairing
      groups:
        "-1001": {requireMention: false}
  tools:
    exec: {mode: ask}

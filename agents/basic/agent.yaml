description: OpenClaw with its default tools and a short persona.

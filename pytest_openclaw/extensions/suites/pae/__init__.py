"""personal_agent_eval."""

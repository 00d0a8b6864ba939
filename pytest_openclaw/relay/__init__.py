"""The model endpoint that the agent sees: forwarding, scripts, spend and the trajectory."""

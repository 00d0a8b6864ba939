"""The HTTP servers that a sandbox can reach: the model relay, and a case's services."""

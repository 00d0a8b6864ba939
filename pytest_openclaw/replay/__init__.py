"""Recording a trial's model and judge replies, and playing them to a real agent again."""

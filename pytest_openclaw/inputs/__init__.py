"""Reading the YAML that people write, with errors that point at the line."""

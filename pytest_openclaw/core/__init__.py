"""The data that every layer shares, and helpers for text, files and errors."""

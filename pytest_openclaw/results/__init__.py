"""The store of records, and the boards and comparisons that are computed from them."""

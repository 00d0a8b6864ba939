"""Help with writing cases: a first project, the schema for editors, and references from trials."""

"""ClawArena's scenarios. Like a third party's, this package imports only the public names."""

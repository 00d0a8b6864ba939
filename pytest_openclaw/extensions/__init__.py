"""Features built on top of trials. None of them imports another."""

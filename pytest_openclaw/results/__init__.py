"""Records, their store and the board computed from them."""

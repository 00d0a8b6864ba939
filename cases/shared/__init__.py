"""What the long cases have in common. Their variant.py files import it."""

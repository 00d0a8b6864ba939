"""What the frontier cases have in common. Their variant.py files import it."""

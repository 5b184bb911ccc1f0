"""From what a user typed to typed values, and back."""

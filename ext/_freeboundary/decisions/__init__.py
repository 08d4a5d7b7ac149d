"""What a stopping rule does."""

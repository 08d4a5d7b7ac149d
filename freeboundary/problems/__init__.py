"""What is asked: frozen, validated descriptions and their reductions."""

"""Laws of the drift, and the filters that they give."""

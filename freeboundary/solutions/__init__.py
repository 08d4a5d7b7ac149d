"""What the user holds: a method's result, in the units and terms of the problem that was posed."""

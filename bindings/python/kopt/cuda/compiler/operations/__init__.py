"""What the operators and subscripts do, for each family of types."""

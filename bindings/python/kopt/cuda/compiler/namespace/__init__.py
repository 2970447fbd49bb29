"""The functions, attributes and methods that device code can name. Each module registers its own."""

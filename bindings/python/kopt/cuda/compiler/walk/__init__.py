"""Walks functions, inferring types as it records code, and makes a module of them."""

"""The derivative of each operation, in a module for each family. `registry` gives the forms."""

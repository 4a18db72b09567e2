"""Plans: operations whose contracts and implementation are settled before they are called."""

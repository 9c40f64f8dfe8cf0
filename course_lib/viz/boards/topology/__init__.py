"""The board on which a network is drawn, split into matchings and given a budget."""

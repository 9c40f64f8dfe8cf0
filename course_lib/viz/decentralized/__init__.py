"""Figures of SGD, gossip, matchings and MATCHA, for lectures 08 to 11 and 16."""

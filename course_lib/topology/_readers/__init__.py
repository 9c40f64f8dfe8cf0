"""Graphs from outside: files, typed links, real backbones and the MATCHA paper's."""

"""Copying a program to its ranks, where `MPI` comes to mean the simulator's or the real one."""

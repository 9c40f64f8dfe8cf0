"""A deterministic MPI in one process, with a virtual clock. Start reading at `engine`."""

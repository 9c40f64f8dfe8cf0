"""Real MPI ranks behind a notebook. Start reading at `cluster`; the rest keeps them alive and tidy."""

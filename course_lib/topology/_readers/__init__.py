"""The forms of file that `topology.read` knows. Each gives the right graph or says what is unclear."""

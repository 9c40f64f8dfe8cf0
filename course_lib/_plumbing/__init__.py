"""What any program needs, and no part of a lesson: checks on arguments, and reading and writing files."""

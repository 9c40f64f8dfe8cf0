"""Running a notebook's answers in processes of their own, for `course check` and for grading."""

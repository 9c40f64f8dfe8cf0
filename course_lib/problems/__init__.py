"""What the algorithms work on: data, losses, gradients, and splits across agents."""

from course_lib.problems import datasets
from course_lib.problems._readers.csv_files import read_csv
from course_lib.problems.classification import Classification
from course_lib.problems.data import diabetes, digits, standardise
from course_lib.problems.regression import NeuralRegression

__all__ = ["Classification", "NeuralRegression", "datasets", "diabetes", "digits", "read_csv", "standardise"]

"""Checked copies of a user's tables, labels, ratings and images, or an error that says what is wrong."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from course_lib._plumbing.arguments import whole_number


def finite_table(name: str, values: ArrayLike) -> np.ndarray:
    """A copy of `values` as a vector or matrix of floats, or an error that says where it is not one."""
    try:
        table = np.asarray(values).astype(float) if not np.iscomplexobj(values) else None
    except (TypeError, ValueError):
        table = None
    if table is None:
        raise ValueError(f"{name} must be a dense array of real numbers, with no text and no ragged rows.")
    if table.ndim not in (1, 2) or table.size == 0:
        raise ValueError(
            f"{name} must be a non-empty table with a row per sample, not of shape {table.shape}."
        )
    if not np.isfinite(table).all():
        place = np.argwhere(~np.isfinite(table))[0]
        value = table[tuple(place)]
        where = ", ".join(f"{axis} {index}" for axis, index in zip(("row", "column"), place))
        raise ValueError(
            f"{name} has {'NaN' if np.isnan(value) else value} at {where} (counting from 0); "
            "drop that row or fill in the value."
        )
    return table


def class_labels(name: str, given: ArrayLike) -> np.ndarray:
    labels = np.array(given)
    if labels.dtype == object and all(isinstance(label, str) for label in labels.flat):
        labels = labels.astype(str)
    if labels.ndim != 1 or labels.size == 0 or labels.dtype.kind not in "biufU":
        raise ValueError(f"{name} must be a flat list with a label for every sample: whole numbers or text.")
    if labels.dtype.kind == "f" and not (whole := np.isfinite(labels) & (labels == labels.round())).all():
        raise ValueError(
            f"{name} has {labels[whole.argmin()]} at row {whole.argmin()} (counting from 0), which is not a "
            "label; use whole numbers or text, or NeuralRegression to predict quantities."
        )
    return labels


def sparse_matrix(X: sparse.sparray | sparse.spmatrix | ArrayLike) -> sparse.csr_array:
    """A copy of X that stores each non-zero entry once, and nothing else."""
    if isinstance(X, str | Path):
        raise ValueError("X is a path; read the file first, with X, y = read_svmlight(path).")
    X = X if isinstance(X, sparse.sparray | sparse.spmatrix) else np.asarray(X)
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X must have a row for each example and a column for each feature, not {X.shape}.")
    if X.dtype.kind not in "biuf":
        raise ValueError(f"X must hold real numbers, not {X.dtype}; convert it with X.astype(float).")
    X = sparse.csr_array(X.astype(float), copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    if not np.isfinite(X.data).all():
        k = np.isfinite(X.data).argmin()
        row = np.searchsorted(X.indptr, k, side="right") - 1
        raise ValueError(f"X[{row}, {X.indices[k]}] is {X.data[k]}; fill it in or drop that row.")
    return X


def row_targets(given: ArrayLike, n: int, logistic: bool) -> np.ndarray:
    """A checked copy of y, as -1 and +1 for the logistic loss."""
    y = np.asarray(given)
    if y.shape not in ((n,), (n, 1)):
        raise ValueError(f"y has shape {y.shape}; give one number for each of the {n:,} rows of X.")
    if y.dtype.kind not in "biuf":
        raise ValueError('y must hold numbers; turn names into labels with a comparison, as in y == "spam".')
    y = y.astype(float).ravel()
    if not np.isfinite(y).all():
        u = np.isfinite(y).argmin()
        raise ValueError(f"y[{u}] is {y[u]}; fill it in or drop that row.")
    if not logistic:
        return y
    classes = np.unique(y)
    if len(classes) > 2:
        raise ValueError(f'y has {len(classes):,} different values; give two classes, or use loss="squares".')
    threshold = classes[0] if len(classes) == 2 else 0
    return np.where(y > threshold, 1.0, -1.0)


def rating_list(ratings: ArrayLike) -> np.ndarray:
    values = np.asarray(ratings)
    if values.ndim != 1 or values.size == 0 or values.dtype.kind not in "biuf":
        raise ValueError("ratings must be a flat list of at least one number.")
    if not np.isfinite(values).all():
        u = np.isfinite(values).argmin()
        raise ValueError(f"ratings[{u}] is {values[u]}; leave missing ratings out of all three lists.")
    return values.astype(float)


def numbering(name: str, given: ArrayLike, n: int, count: int | None) -> tuple[np.ndarray, int]:
    """A checked copy of the users' or items' numbers, and how many users or items there are."""
    numbers = np.asarray(given)
    if numbers.shape != (n,):
        raise ValueError(f"{name} has shape {numbers.shape}; give one number for each of the {n:,} ratings.")
    renumber = f"renumber them with np.unique({name}, return_inverse=True)[1]."
    if numbers.dtype.kind not in "iu" or numbers.min() < 0:
        raise ValueError(f"{name} must be whole numbers from 0; {renumber}")
    needed = int(numbers.max()) + 1
    if count is None and needed > max(10 * n, 10**7):
        raise ValueError(f"{name} run up to {needed - 1:,}, which needs too many unused rows; {renumber}")
    if count is not None and whole_number("Each entry of shape", count) < needed:
        raise ValueError(f"shape allows {count:,} {name}, but they run up to {needed - 1:,}; enlarge it.")
    return numbers.astype(np.int64), needed if count is None else int(count)


def grey_image(image: np.ndarray) -> np.ndarray:
    image = np.asarray(image, dtype=float)
    if image.ndim != 2 or image.size == 0:
        raise ValueError(f"image must be rows x columns of grey values, but its shape is {image.shape}.")
    if not np.isfinite(image).all():
        raise ValueError("image holds NaN or infinity; fill those pixels with the background first.")
    return image

import numpy as np
import pytest

from course_lib.problems import Classification, read_csv


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return tmp_path / "data.csv"

    return save


@pytest.mark.parametrize(
    "text, encoding",
    [
        ("größe,price,age\n1.5,1200.5,3\n-2,7,4.125\n", "utf-8"),
        ('größe,price,age\r\n1.5,"1,200.5",3\r\n\r\n-2,7,4.125', "utf-8-sig"),
        ("Flats;;\n;;\ngröße;Price ;age\n1,5;1.200,5;3\n-2;7;4,125\n;;\n", "cp1252"),
        ("\tgröße\tprice\tage\t\n\t1.5\t1.2005E+03\t3\t\n\t−2\t7\t4.125\t\n", "utf-16"),
    ],
)
def test_every_way_of_saving_gives_the_same_numbers(saved, text, encoding):
    X, y, names = read_csv(saved(text, encoding), "price")
    assert (X.tolist(), y.tolist(), names) == ([[1.5, 3], [-2, 4.125]], [1200.5, 7], ["größe", "age"])


def test_text_labels_and_ignored_columns(saved):
    X, y, names = read_csv(saved(",id,a,y\n0,p,1,cat\n1,,2, dog\n"), "y", ignore=["", "id"])
    assert (X.tolist(), names) == ([[1], [2]], ["a"])
    assert Classification(X, y).classes.tolist() == ["cat", "dog"]


@pytest.mark.parametrize(
    "text, message",
    [
        ("a,y\n1,2\n\n,3\n", "'a' has a missing value on line 4"),
        ("a,y\n1,cat\n2,NA\n", "'y' has a missing value on line 3"),
        ("a,b,y\n1,red,2\n", r"'b' holds text \('red' on line 2\).*ignore=\['b'\]"),
        ("a,y\n1,2\n1,3\n1,4o\n", "'y' has '4o' on line 4"),
        ("a,y\n1,$2\n1,$3\n", r"'y' has '\$2' on line 2"),
        ("a,y\n1,cat\n2,Cat\n", "'Cat' on line 3 looks like 'cat'"),
        ("a,y\n1e999,2\n", "'a' has '1e999' on line 2"),
        ("a;y\n1,5;1.200\n", "'1.200' in column 'y' on line 2 can be read in two ways"),
        ("a\ty\n1.5\t1,200\n", "can be read in two ways"),
        ("a,y\n1,cat\n2,dog\n3,Total\n", "line 4 sums up"),
        ("a,y\n1,2\na,y\n1,2\n", "line 3 repeats"),
        ("a,y\n1,5,2\n", "column 3 has '2' on line 2 but no name"),
        ("a,a,y\n1,2,3\n", "two columns are named 'a'"),
        ("a,b\n1,2\n", "choose the target from a, b"),
        ("1,2\n3,4\n", "no names"),
        ("y\n1\n", "only one column"),
        ("a,y\n", "nothing below"),
        ("", "empty"),
    ],
)
def test_what_cannot_be_read_is_named(saved, text, message):
    with pytest.raises(ValueError, match=message):
        read_csv(saved(text), "y")


@pytest.mark.parametrize(
    "text, options",
    [
        ('"a"\t"b c"\t"y"\n"1"\t1.5\t2.5\t7\n"2"\t3.5\t4.5\t8\n', {}),
        ('"a","b c","y"\n"Fiat 128",1.5,2.5,7\n"Valiant",3.5,4.5,8\n', {}),
        ('"a","b c","y","note"\n"1",1.5,2.5,7,\n"2",3.5,4.5,8,\n', {"ignore": ["note"]}),
        ('"","a","b c","y"\n"4",1.5,2.5,7\n"9",3.5,4.5,8\n', {}),
        ('"a" "b c" "y"\r\n"O\'Hare, \\"IL\\"" 1.5 2.5 7\r\n"JFK" 3.5 4.5 8\r\n', {}),
        ('"a" "b c" "y"\n"1" 1,5 2,5 7\n"2" 3,5 4,5 8\n', {}),
        ('  a "b c" y\n1.5   2.5 7\n3.5   4.5 8\n', {}),
        (",a,b c,y\n0,1.5,2.5,7\n1,3.5,4.5,8\n", {}),
        (",a,b c,y\n0,1.5,2.5,7\n1,3.5,4.5,8\n", {"ignore": [""]}),
        ("a,b c,y\n1.5,2.5,7,\n3.5,4.5,8,\n", {}),
        ("My data\na, b c, y\n1.5, 2.5, 7\n3.5, 4.5, 8\n", {}),
        ("a,b c,y\n1,1.5,2.5,7\n2,3.5,4.5,8\n", {"row_names": True}),
        ("a,b c,y,\n1,1.5,2.5,7\n2,3.5,4.5,8\n", {"row_names": True}),
        ("Id,a,b c,y\n1,1.5,2.5,7\n2,3.5,4.5,8\n", {"row_names": True}),
    ],
)
def test_names_of_rows_do_not_shift_the_columns(saved, text, options):
    X, y, names = read_csv(saved(text), "y", **options)
    assert read_csv(saved(text), -2 if "note" in text else -1, **options)[1].tolist() == [7, 8]
    assert (X.tolist(), y.tolist(), names) == ([[1.5, 2.5], [3.5, 4.5]], [7, 8], ["a", "b c"])


@pytest.mark.parametrize("text", ["a,y\n1,5,7\n2,6,8\n", "a,y,\n1,5,7\n2,6,8\n", "a,y\n1,5,7\n2,8\n"])
def test_a_cell_too_many_is_never_ignored(saved, text):
    with pytest.raises(ValueError, match="column 3 has '7' on line 2 but no name"):
        read_csv(saved(text), "y", ignore=[""])


@pytest.mark.parametrize("target", ["setosa", "virginica", "5.1", "species", -1])
@pytest.mark.parametrize("above", ["", "Flowers\n", "3,2,setosa,virginica\n"])
def test_a_sample_is_not_taken_for_the_header(saved, above, target):
    path = saved(above + "5.1,3.5,setosa\n4.9,3,setosa\n7,3.2,virginica\n")
    with pytest.raises(ValueError, match="header=False"):
        read_csv(path, target)
    X, y, names = read_csv(path, -1, header=False)
    assert X.tolist() == [[5.1, 3.5], [4.9, 3], [7, 3.2]]
    assert (y.tolist(), names) == (["setosa", "setosa", "virginica"], ["0", "1"])


def test_names_may_be_numbers(saved):
    assert read_csv(saved("2023,2024,y\n1,2,3\n"), "y")[2] == ["2023", "2024"]
    X, y, _ = read_csv(saved("2023,2024\n1,2\n"), "2024", header=True)
    assert (X.tolist(), y.tolist()) == ([[1]], [2])


def test_the_advice_on_identifiers_and_text_works_at_once(saved):
    path = saved("PassengerId,name,acid,note,y\n1,Ann,3,,0\n2,Bo,4,,1\n")
    with pytest.raises(ValueError, match=r"number the rows.*ignore=\['note', 'PassengerId', 'name'\]"):
        read_csv(path, "y", ignore=["note"])
    assert read_csv(path, "y", ignore=["note", "PassengerId", "name"])[2] == ["acid"]


def test_what_numpy_saves_is_read_back(tmp_path):
    table = np.random.default_rng(0).normal(size=(5, 4))
    np.savetxt(tmp_path / "table.txt", table)
    X, y, _ = read_csv(tmp_path / "table.txt", 0, ignore=[-1], header=False)
    assert np.array_equal(np.column_stack([y, X]), table[:, :3])


@pytest.mark.parametrize(
    "label", ["{}k", "$1.{}M", "1:{:02}", "19{:02}-03-01", "May 1, 19{:02}", "{} kg", "flat {}"]
)
def test_a_target_with_a_class_for_each_row_is_refused(saved, label):
    text = "a,y\n" + "".join(f'{i},"{label.format(i)}"\n' for i in range(60))
    with pytest.raises(ValueError, match="60 different labels" if "flat" in label else "'y' .* quantities"):
        read_csv(saved(text), "y")


@pytest.mark.parametrize("labels", [["<=50K", ">50K"], ["1st", "2nd"], ["18-25", "26-35"], ["4G", "5G"] * 15])
def test_classes_may_hold_digits(saved, labels):
    text = "a,y\n" + "".join(f"{i},{label}\n" for i, label in enumerate(labels))
    assert read_csv(saved(text), "y")[1].tolist() == labels

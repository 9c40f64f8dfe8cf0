import gzip
import io
import json
import pickle
import zipfile

import numpy as np
import pytest

from course_lib._plumbing import spreadsheet
from course_lib._plumbing.decoding import decode, read_text
from course_lib.homework._marking.reading import read_cells
from course_staff.grading.hidden import term_seed
from course_staff.grading.submissions import collect

NUMBERS = "".join(f"{i / 7:.3f};{i % 13};{-i / 3:.2f}\r\n" for i in range(500))
NAMES = {
    "cp1250": "Łódź Gdańsk Wrocław",
    "cp1251": "Москва Тверь Омск",
    "cp1252": "Größe Fläche Preis",
    "cp1253": "Αθήνα Πάτρα Βόλος",
    "cp1254": "İzmir Muğla Eskişehir",
    "mac_roman": "Zürich Genève Bern",
    "gbk": "北京 上海 广州",
    "shift_jis": "東京 さいたま 名古屋",
    "euc_kr": "서울 부산 대구",
    "big5": "臺北 高雄 新竹",
}


@pytest.mark.parametrize(
    "layout", ["source,target\n{0},{1}\n{1},{2}\n", "{0};{1};{2}\r\n" + NUMBERS], ids=len
)
@pytest.mark.parametrize("page", NAMES)
def test_a_few_names_in_a_code_page_or_unicode(page, layout):
    text = layout.format(*NAMES[page].split())
    for encoding in (page, "utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"):
        assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "text", ["", "7", "é", "a,ñ", "MZ,ZA\nZA,BW\n", "a,+AGE-\n~{AB~}", '<meta charset="latin-1">é', "🙂 1"]
)
def test_short_or_misleading_utf8(text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("line", ["12,13\n", "Bern,Basel\n"])
def test_an_accent_far_into_a_file(line, encoding):
    text = line * 60_000 + "Zürich,Köln\n"
    assert decode(text.encode(encoding)) == text


def test_binary_files_are_named(tmp_path):
    array, workbook = io.BytesIO(), io.BytesIO()
    np.save(array, np.eye(3))
    with zipfile.ZipFile(workbook, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    old_workbook = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500)
    packed = [gzip.compress(NUMBERS.encode(), mtime=0), pickle.dumps([(0, 1)])]
    for data in (array.getvalue(), workbook.getvalue(), old_workbook, *packed):
        (tmp_path / "file").write_bytes(data)
        with pytest.raises(ValueError, match="not a text file; save it"):
            read_text(tmp_path / "file", "save it")


def test_a_record_knows_its_own_width(tmp_path):
    (tmp_path / "r.csv").write_text("x,y\nfirst,1,2\nsecond,3,4,,\n")
    records = spreadsheet.read(tmp_path / "r.csv").records
    assert [(len(record.cells), record.width) for record in records] == [(3, 2), (3, 3), (3, 5)]


def test_a_notebook_and_a_seed_saved_by_a_windows_editor(tmp_path):
    answer = "Задержка растёт с числом процессов."
    notebook = json.dumps({"cells": [{"cell_type": "markdown", "source": answer}]}, ensure_ascii=False)
    (tmp_path / "a.ipynb").write_text(notebook, encoding="cp1251")
    (tmp_path / "seed.txt").write_text("7\n", encoding="utf-16")
    assert (read_cells(tmp_path / "a.ipynb")[0].source, term_seed(tmp_path)) == (answer, 7)


@pytest.mark.parametrize(
    "name, encoding",
    [("jürgen", "utf-8"), ("jürgen", "cp437"), ("иванова", "cp866"), ("田中さくら", "cp932")],
)
def test_names_in_a_zip_that_does_not_flag_its_encoding(tmp_path, name, encoding):
    stand_in = "x" * len(name.encode(encoding))
    with zipfile.ZipFile(source := tmp_path / "in.zip", "w") as archive:
        archive.writestr(f"{stand_in}.ipynb", "{}")
    source.write_bytes(source.read_bytes().replace(stand_in.encode(), name.encode(encoding)))
    assert [each.student_id for each in collect(source, tmp_path / "scratch")] == [name]

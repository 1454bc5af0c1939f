import csv

import pytest

from lungseg import InputError
from lungseg.cohort.scan_list import read_scan_list
from lungseg.spreadsheet import write_csv


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "list.csv").write_bytes(text.encode(encoding))
    return [(row.path, row.columns) for row in read_scan_list(tmp_path / "list.csv")]


@pytest.mark.parametrize(
    "text",
    [
        'subject,path,dose\n007,a/ct.nii,"1,5"\nZoë,b ü.nii,\n',
        "\ufeffsubject;Path;dose\r\n007;a\\ct.nii;1,5\r\nZoë;b ü.nii;\r\n;;\r\n",
        "sep=;\nsubject;File name;dose\n007;a/ct.nii;1,5\nZoë;b ü.nii",
        "Modality\tCT\t\n\nsubject\tscan_path\tdose\t\n007\ta/ct.nii\t1,5\t\n\nZoë\tb ü.nii\t\t\n",
        ' PATH , subject, dose\r """a/ct.nii""", 007, "1,5"\r./b ü.nii , Zoë\r',
        "subject|path|dose\n007|a/ct.nii|1,5\nsubject|path|dose\nZoë|b ü.nii|\n",
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == [
        (tmp_path / "a/ct.nii", {"subject": "007", "dose": "1,5"}),
        (tmp_path / "b ü.nii", {"subject": "Zoë", "dose": ""}),
    ]


@pytest.mark.parametrize("heading", ["Path\n", ""])
def test_one_column_needs_neither_heading_nor_quotes(tmp_path, heading):
    (tmp_path / "Doe, J; 2.nii").touch()
    assert read(tmp_path, f"{heading}gone.nii\nDoe, J; 2.nii\n") == [
        (tmp_path / "gone.nii", {}),
        (tmp_path / "Doe, J; 2.nii", {}),
    ]


def test_no_column_is_lost_to_an_empty_or_repeated_heading(tmp_path):
    [(_, columns)] = read(tmp_path, "scan,path,visit,visit,\nfirst,a.nii,1,2,x\n")
    assert columns == {"scan": "first", "visit": "1", "visit_4": "2", "column_5": "x"}


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("path\nZoë.nii\n", "cp1252", "CSV UTF-8"),
        ("path\na.nii\n", "utf-16", "CSV UTF-8"),
        ("", "utf-8", "heading 'path'"),
        ("subject,visit\n1,2\n", "utf-8", "heading 'path'"),
        ("path,visit\n", "utf-8", "lists no scan"),
        ("ct_path,dicom_folder\na,b\n", "utf-8", "'ct_path' and 'dicom_folder'"),
        ("path,note\na.nii,one\nb.nii,two, three\n", "utf-8", "line 3, has more cells"),
        ('path,note\na.nii,"open\nb.nii,two\n', "utf-8", "line 2, is not valid CSV"),
    ],
)
def test_an_unclear_list_is_refused_with_the_cause(tmp_path, text, encoding, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text, encoding)


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    cells = {
        "=1+1": "'=1+1",
        "+a": "'+a",
        "-2+3": "'-2+3",
        " @SUM(A1)": "' @SUM(A1)",
        "a;=b": "a;'=b",
        "a-b": "a-b",
        "-12": "-12",
        -850.5: "-850.5",
        None: "",
    }
    write_csv(tmp_path / "table.csv", ["=x", "y"], ({"=x": cell} for cell in cells))
    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row[0] for row in csv.reader(file)] == ["'=x", *cells.values()]

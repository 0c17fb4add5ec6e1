import gzip

import pandas as pd
import pytest

from mmkgc_dgl import InputError
from mmkgc_dgl.data.compounds import read_compounds


def cells(source, *columns):
    return list(read_compounds(source)[list(columns)].itertuples(name=None))


@pytest.mark.parametrize(("name", "pack"), [("a.SMI", bytes), ("a.smi.gz", gzip.compress)])
def test_smi_lines_keep_their_numbers(tmp_path, name, pack):
    lines = "\ufeffSMILES Name\r\n# mine\r\nCCO ethyl alcohol\r\n\r\n  C#N\t007\t27.03\r\nCC"
    (tmp_path / name).write_bytes(pack(lines.encode()))
    expected = [(3, "CCO", "ethyl alcohol"), (5, "C#N", "007"), (6, "CC", "")]
    assert cells(tmp_path / name, "smiles", "id") == expected


def test_table_columns_are_found_by_name(tmp_path):
    (tmp_path / "a.csv").write_text("Name;mass;SMILES\nNA;46;CCO\nlost;0;\n")
    expected = [(2, "CCO", "NA", ""), (3, "", "lost", "")]
    assert cells(tmp_path / "a.csv", "smiles", "name", "id") == expected


def test_empty_items_keep_their_place():
    smiles = ["CC", None, "", " CO "]
    expected = [(1, "CC"), (2, ""), (3, ""), (4, "CO")]
    assert cells(smiles, "smiles") == expected
    assert cells(pd.DataFrame({"smiles": smiles}, index=[9, 9, 2, 0]), "smiles") == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"CCO\nCC\n", "column named smiles.*end in .smi"),
        ("a.csv", b"id,smiles\n", "has no compounds"),
        ("a.smi", b"\n", "has no compounds"),
        ("a.smi", "CCO".encode("utf-16"), "not UTF-8"),
        ("a.smi.gz", b"CCO ethanol\n", "a.smi.gz"),
    ],
)
def test_bad_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_compounds(tmp_path / name)

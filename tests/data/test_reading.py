import gzip

import pandas as pd
import pytest

from mmkgc_dgl import InputError, KnowledgeGraph
from mmkgc_dgl.data.schema import attributes_of, triples_of
from mmkgc_dgl.data.tables import read_table
from tests import toy

ROWS = [["a", "r", "b"], ["b", "s", "c d"]]


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.tsv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def rows_of(path):
    return triples_of(read_table(path)).to_numpy().tolist()


@pytest.mark.parametrize(
    "content",
    [
        "head\trelation\ttail\na\tr\tb\nb\ts\tc d\n",
        "a\tr\tb\nb\ts\tc d",
        "HEAD,Relation,Tail\r\na,r,b\r\nb,s,c d\r\n",
        "head,relation,tail\ra,r,b\rb,s,c d\r",
        "\ufeffhead;relation;tail\na;r;b\nb;s;c d\n",
        "\n\t\t\nhead\trelation\ttail\n\na\tr\tb\n \n\t\nb\ts\tc d\n\t\t\n",
        "tail,weight,subject,relation\nb,1,a,r\nc d,2,b,s\n",
        ",head,relation,tail\n0,a,r,b\n1,b,s,c d\n",
        '"head"\t"relation"\t"tail"\n"a"\t"r"\t"b"\n"b"\t"s"\t"c d"\n',
        "head, relation, tail\n a , r, b\nb, s, c d\n",
        "a,r,b,,\nb,s,c d,,\n",
        "head,relation,tail\na,r,b\nhead,relation,tail\nb,s,c d\n",
    ],
)
def test_files_as_people_save_them(write, content):
    assert rows_of(write(content)) == ROWS
    assert rows_of(write(gzip.compress(content.encode()), "table.tsv.gz")) == ROWS


def test_labels_are_never_retyped(write):
    labels = ["NA", "nan", "null", "007", "7", "1e3", '"quoted', "x,y"]
    path = write("".join(f"{label}\tr\t{label}\n" for label in labels))
    assert [row[0] for row in rows_of(path)] == labels


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tr\tb\n\nb\tr\n", "row 3: 2 fields, but row 1 has 3"),
        ("a\tr\tb\nb\tr\tc\td\n", "row 2: 4 fields"),
        ("a\tr\tb\n\n\t\nb\t\tc\n", "row 4: the relation is empty"),
        ("My graph\nhead\trelation\ttail\na\tr\tb\n", "row 1: .*title"),
        ("My graph\nhead;relation;tail\na;r;b\n", "row 2: .*title"),
        ("0\ta\tr\tb\n1\tb\tr\tc\n", "row 1: expected a header"),
        ("head\trel\ttail\na\tr\tb\n", "row 1: expected a header"),
        ("drug\tlink\tgene\n" + "".join(f"a{i}\tr\tb\n" for i in range(30)), "found 'drug'"),
        ("head,relation,tail,HEAD\na,r,b,c\n", "two columns are named 'head'"),
        ('a,r,b\nb,r,"c\nc,r,d\n', "row 2: .*quote"),
        ("head\trelation\ttail\n", "no triples"),
        ("My graph,,\nhead,relation,tail\na,r,b\n", "row 1: .*title"),
        ("a r b\nb r c\n", "tabs or commas"),
        ("drug,relation,target,source\na,r,b,ChEMBL\n", "name the head's column"),
        ("".join(f"a{i % 9},b{i % 7},r\n" for i in range(30)), "expected a header"),
        ("\n\n", "empty"),
        ("a\tr\tb\nb\tr\tcaf\xe9\n".encode("latin-1"), "row 2: not UTF-8"),
        ("a\tr\tb\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_files_name_the_file_and_the_cause(write, content, message):
    with pytest.raises(InputError, match=f"table.tsv.*{message}"):
        rows_of(write(content))


def test_truncated_archive(write):
    packed = gzip.compress(toy.triples().to_csv().encode())
    with pytest.raises(InputError, match=r"table\.csv\.gz"):
        rows_of(write(packed[:-40], "table.csv.gz"))


def test_drkg_defects_are_counted(write, notices):
    rows = [f"Gene::{i}\tr\tGene::{j}\n" for i in range(6) for j in range(6)]
    kg = KnowledgeGraph.read(write("".join([*rows, "Gene::\tr\tGene::1\n", rows[3], rows[3]])))
    assert sum(map(len, kg.triples.values())) == 36  # self-loops stay
    assert kg.to_dgl().ntypes == ["Gene"]
    assert "dropped 1 rows" in notices.text
    assert "dropped 2 repeated" in notices.text


def test_entities_are_joined_by_id(notices):
    table = toy.entities().sample(frac=1, random_state=0).query("id != 'amine3'")
    table = pd.concat([table, table[:2], pd.DataFrame({"id": ["stranger"]})])
    entities = KnowledgeGraph.from_frame(toy.triples(), table).vocabulary.entities.set_index("id")
    assert entities.loc["thiol1"].tolist() == ["Drug", "Thiol 1", "a drug", "CCS", ""]
    assert entities.loc["amine3"].tolist() == ["entity", "", "", "", ""]
    assert "describes 84 of 85 entities; 1 of its ids" in notices.text


def test_entity_rows_that_conflict(write):
    with pytest.raises(InputError, match="row 4: 'a' has other values in row 2"):
        attributes_of(read_table(write("id\tname\na\tx\nb\ty\na\tz\n")))


def test_open_quote_does_not_swallow_entities(write):
    with pytest.raises(InputError, match="row 2: a quote is left open"):
        read_table(write('id,description\na,"a drug\nb,x\nc,y\n'))


def test_ignored_columns_are_named(notices):
    table = toy.entities().rename(columns={"smiles": "structure"}).set_index("id")
    assert KnowledgeGraph.from_frame(toy.triples(), table).num_entities == 85
    assert "ignoring the columns 'structure'" in notices.text


def test_entities_of_another_graph():
    with pytest.raises(InputError, match="no id is in the graph"):
        KnowledgeGraph.from_frame(toy.triples(), pd.DataFrame({"id": ["x"]}))


def test_frames_with_numbers_and_gaps():
    frame = pd.DataFrame([(i, "r", float(j)) for i in range(6) for j in range(6)])
    frame.columns = ["head", "relation", "tail"]
    assert KnowledgeGraph.from_frame(frame).vocabulary.entities["id"].tolist() == list("012345")
    frame.loc[2, "tail"] = None
    with pytest.raises(InputError, match="row 3: the tail is empty"):
        KnowledgeGraph.from_frame(frame)


def test_folder_with_its_own_split(write, tmp_path, notices):
    write("a\tr\tb\nb\tr\tc\n", "train.tsv")
    write("b\ts\ta\n", "valid.txt")
    with pytest.raises(InputError, match=r"has no test\.tsv"):
        KnowledgeGraph.read(tmp_path)
    write("a,r,unseen\n", "test.csv")
    kg = KnowledgeGraph.read(tmp_path)
    assert {part: rows.tolist() for part, rows in kg.triples.items()} == {
        "train": [[0, 0, 1], [1, 0, 2]],
        "valid": [[1, 1, 0]],
        "test": [[0, 0, 3]],
    }
    assert "1 of 1 valid triples join two entities that train also joins" in notices.text
    assert "test triples join" not in notices.text
    write("a,r,c\n", "test.tsv")
    with pytest.raises(InputError, match="has both"):
        KnowledgeGraph.read(tmp_path)

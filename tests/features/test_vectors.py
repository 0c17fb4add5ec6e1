import numpy as np
import pandas as pd
import pytest
import torch

from mmkgc_dgl import InputError
from mmkgc_dgl.features.feature import Scaling
from mmkgc_dgl.features.vectors import supplied_feature

ENTITIES = pd.DataFrame({"id": ["007", "7", "NA"]})
VECTORS = {"NA": [3.0, 1.0], "other": [9.0, 9.0], "007": [1.0, 1.0]}


def test_every_form_is_joined_by_id(tmp_path):
    frame = pd.DataFrame.from_dict(VECTORS, orient="index").rename_axis("id")
    frame.to_csv(tmp_path / "plain.tsv", sep="\t")
    frame.reset_index().to_csv(tmp_path / "indexed.csv")
    np.savez(tmp_path / "arrays.npz", ids=list(VECTORS), vectors=frame.to_numpy())
    for source in (VECTORS, frame, frame.reset_index(), *tmp_path.glob("*.*")):
        feature = supplied_feature(ENTITIES, "mine", source)
        assert feature.entities.tolist() == [0, 2]
        torch.testing.assert_close(feature.vectors.float(), torch.tensor([[-1.0, 0], [1, 0]]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,x\n7,1\nNA,high\n", "row 3: 'high' is not a number"),
        ("id,x\n7,1\n7,2\n", "'7' has more than one vector"),
        ("id,x\n7,inf\n", "'7' is not finite"),
        ("id,x\n8,1\n", "no id is in the graph"),
        ("7,1\n", "a column named id"),
    ],
)
def test_bad_tables(tmp_path, content, message):
    (tmp_path / "mine.csv").write_text(content)
    with pytest.raises(InputError, match=f"mine.csv.*{message}"):
        supplied_feature(ENTITIES, "mine", tmp_path / "mine.csv")


def test_pickled_arrays_are_not_loaded(tmp_path):
    np.savez(tmp_path / "mine.npz", ids=np.array(["7"], dtype=object), vectors=np.ones((1, 2)))
    with pytest.raises(InputError, match="pickle"):
        supplied_feature(ENTITIES, "mine", tmp_path / "mine.npz")


def test_rounding_between_equal_vectors_is_not_scaled_up():
    vectors = torch.ones(9, 16) + 1e-7 * torch.randn(9, 16)
    assert Scaling.of(vectors).apply(torch.randn(1, 16)).abs().max() < 10

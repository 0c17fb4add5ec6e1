import pandas as pd
import torch

from mmkgc_dgl.config import Config
from mmkgc_dgl.features.modalities import compute_features


def test_shuffling_is_seeded_and_keeps_vectors_within_their_type(kg):
    entities = kg.vocabulary.entities
    own = pd.DataFrame({"id": entities["id"], "size": range(len(entities))})[::2]

    def feature(**options):
        config = Config(modalities="own", **options)
        return compute_features(entities, config, {"own": own}, torch.device("cpu"))[0]["own"]

    plain, shuffled = feature(), feature(shuffle_features=True)
    assert torch.equal(shuffled.entities, plain.entities)
    assert (shuffled.vectors != plain.vectors).float().mean() > 0.8
    for rows in kg.vocabulary.type_rows.values():
        of_type = torch.isin(plain.entities, torch.tensor(rows))
        assert torch.equal(shuffled.vectors[of_type].sort(dim=0).values, plain.vectors[of_type])
    assert torch.equal(feature(shuffle_features=True).vectors, shuffled.vectors)
    assert not torch.equal(feature(shuffle_features=True, seed=1).vectors, shuffled.vectors)

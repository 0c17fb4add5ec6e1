import torch

from mmkgc_dgl.features.spelling import run_rarities, spelling_vectors

NAMES = [
    "atenolol",
    "Timolol",
    "imatinib",
    "nilotinib",
    "xq",
    "",
    "β-blocker 药物",
    "β-BLOCKER  药物",
]


def likeness(texts, fitted_on=NAMES):
    vectors = spelling_vectors(texts, run_rarities(fitted_on), 4096)
    return vectors @ vectors.T


def test_a_shared_stem_makes_names_alike():
    found = likeness(NAMES)
    assert found[0, 1] > 0.9
    assert found[2, 3] > 0.9
    assert found[:2, 2:4].abs().max() < 0.1
    torch.testing.assert_close(found[6, 7], torch.tensor(1.0))


def test_a_text_that_shares_no_run_is_zero():
    assert likeness(NAMES).diagonal()[4:6].tolist() == [0, 0]


def test_runs_cross_neither_words_nor_texts():
    torch.testing.assert_close(likeness(["timolol imatinib", "imatinib timolol"]), torch.ones(2, 2))
    rarities = run_rarities(NAMES)
    alone = torch.cat([spelling_vectors([name], rarities, 64) for name in NAMES])
    torch.testing.assert_close(spelling_vectors(NAMES, rarities, 64), alone)
